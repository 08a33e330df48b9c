#pragma once

#include <chrono>

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;
using namespace std::chrono_literals;

/// Counts its own runs.
struct Counter : rn::Source<> {
  static constexpr rn::Meta meta{.key = "counter", .name = "Counter", .version = "1.0.0"};

  rn::Timer timer{this, "timer", {.interval = 5min}};
  rn::DatabaseService db{this, "db"};

  void run(const rn::TimerEvent& /*tick*/) {
    const auto count = db.get("counter").value_or(0) + 1;
    db.set("counter", count);
    db.set("lastExecution", {{"timestamp", now()}, {"counter", count}, {"eventType", "timer"}});
    log("run number ", count);
    emit({{"executionNumber", count}, {"timestamp", now()}});
  }
};

}  // namespace examples
