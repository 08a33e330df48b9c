#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "runnel/engine/engine.hpp"

namespace runnel::detail {

/// Drives an engine as a host's threads would, but on the caller's thread, and on a clock whose waits take no time.
class Agenda final : public Observer {
 public:
  /// It does not touch `engine` yet, whose world needs this as its observer.
  Agenda(Engine& engine, Clock& clock) : engine_(engine), clock_(clock) {}

  /// Brings the world up to date before and after `call`, and rethrows the first failure. A call that is made from
  /// within a run, by a handler of the fake API, does only its own part.
  template <class Call>
  void finishing(const Call& call) {
    if (is_running_) return call();
    is_running_ = true;
    failure_ = nullptr;
    try {
      run_what_is_due();
      if (!failure_) call();
      run_what_is_due();
    } catch (...) {
      is_running_ = false;
      throw;
    }
    is_running_ = false;
    if (failure_) std::rethrow_exception(failure_);
  }

  /// Gives the time of what is next. A run takes time only by waiting, so what it makes due waits for the next call.
  std::optional<Time> run_what_is_due() {
    const auto cutoff = clock_.now();
    while (!entries_.empty()) {
      const auto next = std::min_element(entries_.begin(), entries_.end(),
                                         [](const auto& a, const auto& b) { return a.second < b.second; });
      if (next->second > cutoff) return next->second;
      const auto [name, duty] = entries_.extract(next).key();
      const auto* deployment = engine_.find(name);
      if (deployment == nullptr) continue;
      const auto due = duty == Duty::work ? engine_.work(*deployment) : engine_.poll(*deployment);
      if (due) entries_.try_emplace({name, duty}, *due);
    }
    return std::nullopt;
  }

  /// Moves the clock to `end`, and runs in order all that falls due on the way. Stops early once `is_done`.
  template <class Condition>
  void run_until(Time end, const Condition& is_done) {
    for (;;) {
      const auto due = run_what_is_due();
      if (is_done()) return;
      clock_.sleep(std::max(std::min(due.value_or(end), end) - clock_.now(), Duration()));
      if (!due || *due > end) return;
    }
  }

  /// The outcome of the deployment's latest run, or null.
  [[nodiscard]] const Outcome* last(const std::string& deployment) const {
    const auto found = last_.find(deployment);
    return found == last_.end() ? nullptr : &found->second;
  }

  /// Has `finishing` throw `failure`, unless that is null or not the first.
  void note_failure(const std::exception_ptr& failure) {
    if (!failure_) failure_ = failure;
  }

  void logged(std::string_view /*deployment*/, std::string_view /*run_id*/, std::string_view /*line*/) override {}
  void published(const std::string& /*topic*/) override {}

  void finished(const std::string& deployment, const Outcome& outcome) override {
    last_[deployment] = outcome;
    note_failure(outcome.exception);
  }

  void woken(const std::string& deployment) override {
    for (const auto duty : {Duty::poll, Duty::work}) entries_[{deployment, duty}] = Time::min();
  }

 private:
  /// Hooks and ticks, and then a workflow's queue.
  enum class Duty : std::uint8_t { poll, work };

  Engine& engine_;
  Clock& clock_;
  std::map<std::pair<std::string, Duty>, Time> entries_;
  std::map<std::string, Outcome> last_;
  std::exception_ptr failure_;
  bool is_running_ = false;
};

}  // namespace runnel::detail
