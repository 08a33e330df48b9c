#pragma once

// For tests of what a host does with runs.

#include <atomic>
#include <future>

#include "support/host.hpp"

namespace tests {

/// What a run that is stuck in its own code waits at. It opens by itself in the end, so a failed test does not hang.
class Barrier {
 public:
  void pass() {
    ++arrivals_;
    eventually([&] { return is_open_.load(); });
  }
  void open() { is_open_ = true; }

  [[nodiscard]] int arrivals() const { return arrivals_; }
  [[nodiscard]] bool awaits(int count) const {
    return eventually([&] { return arrivals_ >= count; });
  }

 private:
  std::atomic<int> arrivals_ = 0;
  std::atomic<bool> is_open_ = false;
};

inline std::future<Received> post_later(int port, const std::string& url, const rn::Value& body = {}) {
  return std::async(std::launch::async,
                    [=] { return Client(port).request({.method = "POST", .url = url, .body = body}); });
}

/// The deployment's events, once it has `count` of them.
inline std::vector<rn::Value> await_events(const TestHost& host, const std::string& name, std::size_t count) {
  std::vector<rn::Value> events;
  REQUIRE(eventually([&] { return (events = host.events(name)).size() >= count; }));
  return events;
}

inline bool logs(const TestHost& host, const std::string& text) {
  return eventually([&] { return host.log().contains(text); });
}

}  // namespace tests
