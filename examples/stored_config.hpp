#pragma once

#include <chrono>
#include <string>

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;
using namespace std::chrono_literals;

/// Filters a feed by settings that live in its db, where `state set` can change them.
struct StoredConfig : rn::Source<> {
  static constexpr rn::Meta meta{.key = "stored-config", .name = "Stored configuration", .version = "1.0.0"};

  rn::Timer timer{this, "timer", {.interval = 5min}};
  rn::DatabaseService db{this, "db"};
  rn::Prop<bool> reset{this, "resetConfig", {.label = "Go back to the default settings", .default_value = false}};
  rn::Prop<std::string> api_base{this, "apiBase", {.default_value = "https://api.example"}};

  void run(const rn::TimerEvent& /*tick*/) {
    if (*reset || !db.get("config").truthy()) {
      db.set("config", {{"batchSize", 50},
                        {"retryAttempts", 3},
                        {"timeoutMs", 30'000},
                        {"enableLogging", true},
                        {"filters", {{"minPriority", 1}, {"excludeTypes", rn::array()}}}});
      log("stored the default settings");
    }
    const auto config = db.get("config");
    const auto filters = config["filters"];
    const auto reply = fetch({.url = *api_base + "/items",
                              .query = {{"limit", config["batchSize"]}},
                              .timeout = rn::Duration(config["timeoutMs"].as<int>()),
                              .retry = {.attempts = config["retryAttempts"].as<int>()}});
    int kept = 0;
    for (const auto& item : reply.json()) {
      if (item["priority"] >= filters["minPriority"] && !filters["excludeTypes"].contains(item["type"])) {
        emit(item, {.id = item["id"], .summary = item["type"].str() + ": " + item["name"].str()});
        ++kept;
      }
    }
    if (config["enableLogging"].truthy()) log("kept ", kept, " of ", reply.json().size(), " items");
  }
};

}  // namespace examples
