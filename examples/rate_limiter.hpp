#pragma once

#include <chrono>

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;
using namespace std::chrono_literals;

/// Echoes up to 100 requests in each minute. A source's runs are serial, so get-then-set counts exactly.
struct RateLimiter : rn::Source<> {
  static constexpr rn::Meta meta{.key = "rate-limiter", .name = "Rate limiter", .version = "1.0.0"};

  rn::HttpInterface http{this, "http", {.custom_response = true}};
  rn::DatabaseService db{this, "db"};
  rn::Prop<int> limit{this, "limit", {.label = "Requests a minute", .default_value = 100, .min = 1}};

  void run(const rn::HttpEvent& event) {
    const auto total = db.get("requestCount").value_or(0) + 1;
    db.set("requestCount", total);

    const auto window = "requests:" + rn::iso8601(std::chrono::floor<std::chrono::minutes>(now()));
    const auto used = db.get(window).value_or(0) + 1;
    if (used > *limit) {
      return http.respond(
          {.status = 429, .headers = {{"Retry-After", 60}}, .body = {{"error", "Rate limit exceeded"}}});
    }
    db.set(window, used, {.ttl = 1min});

    const rn::Value stats{{"totalRequests", total}, {"windowRequests", used}};
    http.respond({.headers = {{"X-Request-Count", total}, {"X-Window-Count", used}},
                  .body = {{"success", true}, {"data", event.body}, {"stats", stats}}});
    emit({{"type", "api_request"},
          {"path", event.path},
          {"method", event.method},
          {"responseStatus", 200},
          {"requestCount", total}});
  }
};

}  // namespace examples
