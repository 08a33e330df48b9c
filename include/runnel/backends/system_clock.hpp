#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "runnel/core/errors.hpp"
#include "runnel/services/clock.hpp"

namespace runnel::detail {

class SystemClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

  [[nodiscard]] Duration elapsed() const override {
    return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
  }

  void sleep(Duration duration) override {
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, duration, [&] { return cancelled_; })) throw Cancelled();
  }

  /// Ends all sleeps, now and later.
  void cancel() {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool cancelled_ = false;
};

}  // namespace runnel::detail
