#pragma once

#include <chrono>
#include <string>

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;
using namespace std::chrono_literals;

/// Keeps users and metrics in one nested document. What a source writes before it throws is kept, so failures count.
struct NestedState : rn::Source<> {
  static constexpr rn::Meta meta{.key = "nested-state", .name = "Nested state", .version = "1.0.0"};

  rn::Timer timer{this, "timer", {.interval = 10min}};
  rn::DatabaseService db{this, "db"};
  rn::Prop<std::string> api_base{this, "apiBase", {.default_value = "https://api.example"}};

  void run(const rn::TimerEvent& /*tick*/) {
    const rn::Value initial{{"users", rn::object({})},
                            {"metrics", {{"totalProcessed", 0}, {"errorCount", 0}, {"lastSuccess", nullptr}}},
                            {"config", {{"batchSize", 100}, {"retryAttempts", 3}}}};
    auto state = db.get("appState").value_or(initial).as<rn::json>();
    auto& metrics = state["metrics"];

    try {
      const auto users = fetch({.url = *api_base + "/users"}).json();
      for (const auto& user : users) {
        auto& stored = state["users"][user["id"].str()] = user;
        stored.update(rn::Value{{"processedAt", now()}, {"status", "processed"}});
      }
      metrics["totalProcessed"] = metrics.value("totalProcessed", 0UL) + users.size();
      metrics["lastSuccess"] = rn::Value(now());
      db.set("appState", state);
      emit({{"processedCount", users.size()},
            {"totalUsers", state["users"].size()},
            {"totalProcessed", metrics["totalProcessed"]}});
    } catch (...) {
      metrics["errorCount"] = metrics.value("errorCount", 0) + 1;
      db.set("appState", state);
      throw;
    }
  }
};

}  // namespace examples
