// Runs the basic examples in a sandbox, with no network and no waiting, and prints what they do.

#include <exception>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>

#include <runnel/runner.hpp>

#include "basics.hpp"

namespace examples {
namespace {

void print(std::string_view title, const rn::Outcome& outcome) {
  std::cout << title << '\n';
  if (const auto& response = outcome.response) {
    const auto& bytes = response->body.bytes();
    const bool is_file = response->header("content-disposition").has_value();
    std::cout << "  answer  " << response->status << ' ' << (is_file ? std::to_string(bytes.size()) + " bytes" : bytes)
              << '\n';
  }
  for (const auto& event : outcome.events) std::cout << "  event   " << event.event << '\n';
  for (const auto& line : outcome.logs) std::cout << "  log     " << line << '\n';
  if (outcome.result.exists()) std::cout << "  result  " << outcome.result << '\n';
  if (outcome.exception) std::cout << "  failed  " << outcome.error << '\n';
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
  print("counter, after an hour", counter.last());

  rn::Runner<NestedState> nested;
  nested.sandbox()
      .api.on("GET", "https://api.example/users")
      .reply({.body = rn::array(rn::Value{{"id", 1}})})
      .reply({.status = 500});
  print("nested-state", nested.tick());
  print("nested-state, with its API down", failing_tick(nested));
  std::cout << "  metrics " << nested.db().get("appState")["metrics"] << '\n';

  rn::Runner<SeenIds> seen;
  const rn::Value kettle{{"id", 1}, {"name", "Kettle"}};
  print("seen-ids, given one item twice", seen.request(post({{"items", rn::array(kettle, kettle)}})));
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
  print("pagination, when page 2 fails", failing_tick(pages));
  print("pagination, on its next tick", pages.tick());

  rn::Runner<StoredConfig> feed;
  feed.sandbox().api.on("GET", "https://api.example/items").reply({.body = rn::array(lamp, rug)});
  print("stored-config", feed.tick());
}

void show_http() {
  rn::Runner<Responses> responses;
  print("responses", responses.request(post({{"amounts", rn::array(2, 3.5)}})));
  print("responses, given text for a number", responses.request(post({{"amounts", rn::array("two")}})));

  rn::Runner<Routing> routing;
  print("routing /webhook", routing.request(post({{"hello", "world"}}, "/webhook")));
  for (const std::string path : {"/health", "/download", "/nowhere"})
    print("routing " + path, routing.request({.url = path}));

  rn::Runner<RateLimiter> limiter;
  for (int sent = 0; sent < 100; ++sent) limiter.request({});
  print("rate-limiter, request 101", limiter.request({}));
  limiter.advance(1min);
  print("rate-limiter, a minute later", limiter.request({}));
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
  print("price-watch, at 250", watch.run());
  print("price-watch, at 200 after a 503", watch.run());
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
    std::cerr << error.what() << '\n';
    return 1;
  }
}
