// Runs the basic examples in a sandbox, with no network and no waiting, and prints what they do.

#include <cstdio>
#include <exception>
#include <format>
#include <print>
#include <string>
#include <string_view>
#include <utility>

#include <runnel/runner.hpp>

#include "basics.hpp"

namespace examples {
namespace {

void show(std::string_view title, const rn::Outcome& outcome) {
  std::println("{}", title);
  if (const auto& response = outcome.response) {
    const auto& bytes = response->body.bytes();
    const bool is_file = response->header("content-disposition").has_value();
    std::println("  answer  {} {}", response->status, is_file ? std::format("{} bytes", bytes.size()) : bytes);
  }
  for (const auto& event : outcome.events) std::println("  event   {}", event.event.json_text());
  for (const auto& line : outcome.logs) std::println("  log     {}", line);
  if (outcome.result.exists()) std::println("  result  {}", outcome.result.json_text());
  if (outcome.exception) std::println("  failed  {}", outcome.error);
}

/// A runner rethrows what its run threw. Here that is expected.
template <class C>
rn::Outcome failing_tick(rn::Runner<C>& runner) {
  try {
    return runner.tick();
  } catch (const rn::HttpError&) {
    return runner.last();
  }
}

rn::Request post(rn::Body body, std::string path = "/") {
  return {.method = "POST", .url = std::move(path), .body = std::move(body)};
}

void show_state() {
  rn::Runner<Counter> counter;
  counter.advance(1h);
  show("counter, after an hour", counter.last());

  rn::Runner<NestedState> nested;
  nested.sandbox()
      .api.on("GET", "https://api.example/users")
      .reply({.body = rn::array(rn::Value{{"id", 1}})})
      .reply({.status = 500});
  show("nested-state", nested.tick());
  show("nested-state, with its API down", failing_tick(nested));
  std::println("  metrics {}", nested.db().get("appState")["metrics"]);

  rn::Runner<SeenIds> seen;
  const rn::Value kettle{{"id", 1}, {"name", "Kettle"}};
  show("seen-ids, given one item twice", seen.request(post({{"items", rn::array(kettle, kettle)}})));
}

void show_polling() {
  const rn::Value lamp{{"id", 1}, {"type", "order"}, {"name", "Lamp"}, {"priority", 2}};
  const rn::Value rug{{"id", 2}, {"type", "order"}, {"name", "Rug"}, {"priority", 0}};

  rn::Runner<Pagination> pages;
  pages.sandbox()
      .api.on("GET", "https://api.example/pages")
      .reply({.body = {{"items", rn::array(lamp)}, {"nextPageToken", "p2"}}})
      .reply({.status = 500})
      .reply({.body = {{"items", rn::array(rug)}}});
  show("pagination, when page 2 fails", failing_tick(pages));
  show("pagination, on its next tick", pages.tick());

  rn::Runner<StoredConfig> feed;
  feed.sandbox().api.on("GET", "https://api.example/items").reply({.body = rn::array(lamp, rug)});
  show("stored-config", feed.tick());
}

void show_http() {
  rn::Runner<Responses> responses;
  show("responses", responses.request(post({{"amounts", rn::array(2, 3.5)}})));
  show("responses, given text for a number", responses.request(post({{"amounts", rn::array("two")}})));

  rn::Runner<Routing> routing;
  show("routing /webhook", routing.request(post({{"hello", "world"}}, "/webhook")));
  for (const std::string path : {"/health", "/download", "/nowhere"})
    show("routing " + path, routing.request({.url = path}));

  rn::Runner<RateLimiter> limiter;
  for (int sent = 0; sent < 100; ++sent) limiter.request({});
  show("rate-limiter, request 101", limiter.request({}));
  limiter.advance(1min);
  show("rate-limiter, a minute later", limiter.request({}));
}

void show_price_watch() {
  const auto offer = [](double price) {
    const rn::Value product{{"title", "Games console"}, {"buyBoxInfo", {{"price", price}}}};
    return rn::Response{.body = {{"success", true}, {"data", {{"productInfo", product}}}}};
  };
  rn::Runner<PriceWatch> watch({{"apiKey", "tour-key"}, {"apiBase", "https://shop.example"}});
  watch.sandbox()
      .api.on("GET", "https://shop.example/amazon-product-lookup")
      .reply(offer(250))
      .reply({.status = 503})
      .reply(offer(200));
  show("price-watch, at 250", watch.run());
  show("price-watch, at 200 after a 503", watch.run());
}

}  // namespace
}  // namespace examples

int main() {
  try {
    examples::show_state();
    examples::show_polling();
    examples::show_http();
    examples::show_price_watch();
  } catch (const std::exception& error) {
    std::println(stderr, "{}", error.what());
    return 1;
  }
}
