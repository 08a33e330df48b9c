#pragma once

#include "runnel/services/clock.hpp"

namespace runnel::detail {

/// Moves only when it is told to. A wait takes no real time.
class VirtualClock final : public Clock {
 public:
  explicit VirtualClock(Time start) : now_(start) {}

  [[nodiscard]] Time now() const override { return now_; }
  [[nodiscard]] Duration elapsed() const override { return elapsed_; }

  void sleep(Duration duration) override {
    now_ += duration;
    elapsed_ += duration;
  }

  /// Sets the wall clock, as an operator or a time server would. No time passes.
  void set(Time time) { now_ = time; }

 private:
  Time now_;
  Duration elapsed_{};
};

}  // namespace runnel::detail
