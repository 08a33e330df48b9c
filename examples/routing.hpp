#pragma once

#include <string>

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;

/// A small API behind one endpoint: text, JSON, a webhook and a download.
struct Routing : rn::Source<> {
  static constexpr rn::Meta meta{.key = "routing", .name = "Routing", .version = "1.0.0"};

  rn::HttpInterface http{this, "http", {.custom_response = true}};
  rn::DatabaseService db{this, "db"};
  rn::Prop<std::string> api_base{this, "apiBase", {.default_value = "https://api.example"}};

  void run(const rn::HttpEvent& event) { http.respond(route(event)); }

  rn::Response route(const rn::HttpEvent& event) {
    if (event.path == "/health") return {.body = "OK"};

    if (event.path == "/api/data" && event.method == "GET") {
      const auto data = fetch({.url = *api_base + "/data", .query = event.query}).json();
      return {.headers = {{"Cache-Control", "max-age=300"}}, .body = data};
    }
    if (event.path == "/webhook" && event.method == "POST") {
      const auto id = db.get("received").value_or(0) + 1;
      db.set("received", id);
      emit(event.body, {.id = id});
      return {.status = 202, .body = {{"received", true}, {"id", id}}};
    }
    if (event.path == "/download") {
      const auto file = "received\r\n" + std::to_string(db.get("received").value_or(0)) + "\r\n";
      return {.headers = {{"Content-Disposition", "attachment; filename=data.csv"}},
              .body = {file, "application/octet-stream"}};
    }
    return {.status = 404, .body = {{"error", "Endpoint not found"}}};
  }
};

}  // namespace examples
