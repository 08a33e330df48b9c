#pragma once

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;

struct Visits : rn::Source<> {
  static constexpr rn::Meta meta{.key = "visits", .name = "Visits", .version = "1.0.0"};

  rn::HttpInterface http{this, "http", {.custom_response = true}};
  rn::DatabaseService db{this, "db"};
  rn::Prop<int> limit{this, "limit", {.label = "Limit", .default_value = 100, .min = 1}};

  void run(const rn::HttpEvent& event) {
    const auto count = db.get("count").value_or(0) + 1;
    if (count > *limit) return http.respond({.status = 429, .body = {{"error", "over the limit"}}});
    db.set("count", count);
    emit(event.body, {.id = event.body["id"], .summary = "A visit"});
    http.respond({.status = 200, .body = {{"count", count}}});
  }
};

}  // namespace examples
