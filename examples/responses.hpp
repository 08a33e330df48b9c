#pragma once

#include <exception>
#include <string>

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;

/// Adds up the posted `amounts`. It answers with JSON, and with JSON of its own when that fails.
struct Responses : rn::Source<> {
  static constexpr rn::Meta meta{.key = "responses", .name = "JSON and error responses", .version = "1.0.0"};

  rn::HttpInterface http{this, "http", {.custom_response = true}};

  void run(const rn::HttpEvent& event) {
    try {
      const auto data = process(event.body);
      const auto taken = now() - event.timestamp;
      http.respond({.headers = {{"X-Processing-Time", std::to_string(taken.count()) + "ms"}},
                    .body = {{"success", true}, {"data", data}, {"timestamp", rn::iso8601(now())}}});
    } catch (const std::exception& error) {
      http.respond(
          {.status = 500, .body = {{"success", false}, {"error", error.what()}, {"code", "PROCESSING_ERROR"}}});
    }
  }

  static rn::Value process(const rn::Value& order) {
    double total = 0;
    for (const auto& amount : order["amounts"]) total += amount.as<double>();
    return {{"total", total}};
  }
};

}  // namespace examples
