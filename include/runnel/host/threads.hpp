#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "runnel/core/time.hpp"

namespace runnel::detail {

/// Runs each task at once, on an idle thread or a new one. Tasks block, so a fixed pool would let a few slow ones
/// delay all others. Its users bound how many they start.
class Threads {
 public:
  Threads() = default;
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;

  /// Waits for all tasks.
  ~Threads() {
    std::unique_lock lock(mutex_);
    closing_ = true;
    has_work_.notify_all();
    changed_.wait(lock, [&] { return threads_.empty(); });
    for (auto& thread : ended_) thread.join();
  }

  /// False if the system has no thread to give. `task` must not throw.
  bool run(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    for (; !ended_.empty(); ended_.pop_front()) ended_.front().join();
    if (unfinished_ < threads_.size()) {
      has_work_.notify_one();
    } else if (!add_thread()) {
      return false;
    }
    tasks_.push_back(std::move(task));
    ++unfinished_;
    return true;
  }

  /// False if tasks are still running after `patience`.
  bool wait_until_idle(Duration patience) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, patience, [&] { return unfinished_ == 0; });
  }

 private:
  static constexpr std::chrono::seconds idle_life{10};

  bool add_thread() {
    const auto self = threads_.emplace(threads_.end());
    try {
      *self = std::thread([this, self] { serve(self); });
      return true;
    } catch (const std::system_error&) {
      threads_.erase(self);
      return false;
    }
  }

  void serve(std::list<std::thread>::iterator self) {
    std::unique_lock lock(mutex_);
    while (has_work_.wait_for(lock, idle_life, [&] { return closing_ || !tasks_.empty(); }) && !tasks_.empty()) {
      auto task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
      if (--unfinished_ == 0) changed_.notify_all();
    }
    ended_.splice(ended_.end(), threads_, self);
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::list<std::thread> threads_;
  std::list<std::thread> ended_;
  std::size_t unfinished_ = 0;
  bool closing_ = false;
};

}  // namespace runnel::detail
