#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;
using namespace std::chrono_literals;

/// Walks through an API's pages. It emits a page and then moves its cursor, so after a failure it resumes where it was.
struct Pagination : rn::Source<> {
  static constexpr rn::Meta meta{.key = "pagination", .name = "Pagination", .version = "1.0.0"};

  rn::Timer timer{this, "timer", {.interval = 15min}};
  rn::DatabaseService db{this, "db"};
  rn::Prop<std::string> api_base{this, "apiBase", {.default_value = "https://api.example"}};

  void run(const rn::TimerEvent& /*tick*/) {
    auto token = db.get("nextPageToken");
    std::size_t total = 0;
    do {
      const auto page = fetch({.url = *api_base + "/pages", .query = {{"pageToken", token}}}).json();
      const auto items = page["items"];
      for (const auto& item : items) emit(item, {.id = item["id"], .summary = "Item: " + item["name"].str()});
      total += items.size();

      token = page["nextPageToken"];
      db.set("nextPageToken", token);
      db.set("lastPageProcessed", {{"timestamp", now()}, {"itemCount", items.size()}, {"hasMore", token.truthy()}});
      checkpoint();
    } while (token.truthy());
    log("items in this run: ", total);
  }
};

}  // namespace examples
