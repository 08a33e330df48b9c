#pragma once

#include <string>

#include <runnel/runnel.hpp>

namespace rn = runnel;

/// Greets whoever calls, counts the calls, and emits an event for each.
struct Hello : rn::Source<> {
  static constexpr rn::Meta meta{.key = "hello", .name = "Hello", .version = "1.0.0"};

  rn::HttpInterface http{this, "http", {.custom_response = true}};
  rn::DatabaseService db{this, "db"};
  rn::Prop<std::string> greeting{this, "greeting", {.default_value = "Hello"}};

  void run(const rn::HttpEvent& event) {
    const auto name = event.body["name"].value_or("world");
    const auto count = db.get("count").value_or(0) + 1;
    db.set("count", count);
    emit({{"name", name}}, {.summary = "Greeted " + name});
    http.respond({.body = {{"message", *greeting + ", " + name + "!"}, {"count", count}}});
  }
};
