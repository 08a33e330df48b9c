#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace runnel::detail {

/// Lends out things that are costly to make, such as connections. They are made on demand, up to a limit.
template <class T>
class Pool {
 public:
  explicit Pool(std::function<std::unique_ptr<T>()> make, std::size_t limit = std::numeric_limits<std::size_t>::max())
      : make_(std::move(make)), room_(limit) {}

  /// Calls `borrower(T&)`. If that throws, the thing may be broken, so it is not used again.
  template <class Borrower>
  auto lend(const Borrower& borrower) {
    Loan loan{*this, take()};
    if (!loan.item) loan.item = make_();
    return borrower(*loan.item);
  }

  /// Drops what is not on loan.
  void clear() {
    const std::scoped_lock lock(mutex_);
    idle_.clear();
  }

 private:
  struct Loan {
    Pool& pool;
    std::unique_ptr<T> item;
    int exceptions = std::uncaught_exceptions();

    ~Loan() {
      const std::scoped_lock lock(pool.mutex_);
      if (std::uncaught_exceptions() == exceptions) pool.idle_.push_back(std::move(item));
      ++pool.room_;
      pool.returned_.notify_one();
    }
  };

  /// The one that was used last, whose caches are warm. Null if none is idle.
  std::unique_ptr<T> take() {
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [&] { return room_ > 0; });
    --room_;
    if (idle_.empty()) return nullptr;
    auto item = std::move(idle_.back());
    idle_.pop_back();
    return item;
  }

  std::function<std::unique_ptr<T>()> make_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<T>> idle_;
  std::size_t room_;
};

}  // namespace runnel::detail
