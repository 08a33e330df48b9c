#include "price_watch.hpp"
#include <map>
#include <string>
#include <vector>
#include "support/test.hpp"

namespace tests::example_price_watch {

using examples::PriceWatch;
using rn::Value;

constexpr std::string_view key = "B0CL61F39H:ATVPDKIKX0DER";

rn::Response offer(const Value& price, const char* title = "Widget") {
  return {
      .body = {{"success", true}, {"data", {{"productInfo", {{"title", title}, {"buyBoxInfo", {{"price", price}}}}}}}}};
}

rn::Response failure(int status, const char* message, rn::Fields headers = {}) {
  return {.status = status, .headers = std::move(headers), .body = {{"success", false}, {"message", message}}};
}

Value alert(const char* title, double from, double to, double percent) {
  return {{"asin", "B0CL61F39H"}, {"title", title}, {"from", from}, {"to", to}, {"dropPct", percent}};
}

struct Shop {
  rn::Sandbox sandbox{
      {.environment = {{"SELLERMAGNET_API_KEY", "test-key"}, {"SELLERMAGNET_API_BASE", "https://shop.example/api/"}}}};
  rn::FakeApi::Route& lookup = sandbox.api.on("GET", "https://shop.example/api/amazon-product-lookup");
  rn::Runner<PriceWatch> watch{sandbox};
};

TEST_CASE("The price watch alerts on a real drop only, and repeats only what may go better") {
  struct Scenario {
    const char* name;
    Value before;
    std::vector<rn::Response> replies;
    std::size_t calls;
    Value after;
    Value alert = nullptr;
    Value error{};
  };
  const std::vector<Scenario> scenarios{
      {"first run", {}, {offer(444.99)}, 1, 444.99},
      {"unchanged", 444.99, {offer(444.99)}, 1, 444.99},
      {"real drop", 444.99, {offer(399, "PS5 console")}, 1, 399, alert("PS5 console", 444.99, 399, 10.3)},
      {"small drop", 100, {offer(98)}, 1, 98},
      {"rise", 100, {offer(120)}, 1, 120},
      {"no offer", 444.99, {offer("N/A")}, 1, nullptr},
      {"corrupt baseline", "oops", {offer(399)}, 1, 399},
      {"not found", 444.99, {failure(404, "Product not found")}, 1, 444.99, nullptr, "404: Product not found"},
      {"rate limited", 50, {failure(429, "busy", {{"Retry-After", 2}}), offer(40)}, 2, 40, alert("Widget", 50, 40, 20)},
      {"internal error", {}, {failure(500, "oops"), offer(29.99)}, 2, 29.99},
      {"gateway errors", {}, {failure(503, "breaker open")}, 4, {}, nullptr, "503: breaker open"},
      {"unauthorised",
       {},
       {failure(401, "Invalid or inactive API key.")},
       1,
       {},
       nullptr,
       "401: Invalid or inactive API key."},
      {"exactly 3%", 100, {offer(97)}, 1, 97, alert("Widget", 100, 97, 3)},
      {"zero baseline", 0, {offer(5)}, 1, 5},
      {"a second 500", 9, {failure(500, "a"), failure(503, "b"), failure(500, "c")}, 3, 9, nullptr, "500: c"},
      {"504", 9, {failure(504, "slow")}, 1, 9, nullptr, "504: slow"},
      {"403", 9, {failure(403, "no credits")}, 1, 9, nullptr, "403: no credits"},
      {"a proxy's page", 9, {{.status = 502, .body = "<html>"}}, 4, 9, nullptr, "502: Bad Gateway"},
      {"a failure with status 200", 9, {failure(200, "no")}, 1, 9, nullptr, "200: no"}};
  for (const auto& scenario : scenarios) {
    CAPTURE(scenario.name);
    Shop shop;
    shop.sandbox.store("dataStore").set(key, scenario.before);
    for (const auto& reply : scenario.replies) shop.lookup.reply(reply);

    const auto outcome = shop.watch.run();
    CHECK(outcome.result == scenario.alert);
    CHECK(outcome.exports == Value{{"alert", scenario.alert}, {"error", scenario.error}});
    CHECK(shop.sandbox.api.requests().size() == scenario.calls);
    CHECK(shop.sandbox.store("dataStore").get(key) == scenario.after);
  }
}

TEST_CASE("The price watch sends its key in a header, and keeps a baseline for each product") {
  rn::Sandbox sandbox;
  sandbox.api.on("GET", "https://shop.example/amazon-product-lookup").reply({.status = 503}).reply(offer(9.5));
  rn::Runner<PriceWatch> watch(sandbox, {{"apiKey", "test-key"}, {"apiBase", "https://shop.example"}, {"asin", "A1"}});
  watch.run();

  CHECK(sandbox.store("dataStore").get("A1:ATVPDKIKX0DER") == 9.5);
  CHECK(sandbox.api.requests().at(1).query.get("asin") == "A1");
  CHECK(sandbox.api.requests().at(1).headers.get("X-Api-Key") == "test-key");
}

TEST_CASE_METHOD(Shop, "The price watch has time for four slow attempts, and obeys Retry-After") {
  const auto busy = failure(429, "busy", {{"Retry-After", 30}});
  lookup.reply(busy, 120s).reply(busy, 120s).reply(busy, 120s).reply(offer(5), 120s);
  const auto start = sandbox.now();
  watch.run();
  CHECK(sandbox.now() - start == 4 * 120s + 3 * 30s);
  CHECK(sandbox.store("dataStore").get(key) == 5);
}

TEST_CASE_METHOD(Shop, "The price watch does not repeat a lookup that got no reply, which may have been billed") {
  lookup.reply(offer(5), 121s);
  CHECK_THAT(watch.run().exports["error"].str(), says("no reply within 120 s"));
  CHECK(sandbox.api.requests().size() == 1);
}

TEST_CASE("An unset or empty API key stops the price watch before it runs") {
  using Variables = std::map<std::string, std::string>;
  rn::Sandbox sandbox({.environment = GENERATE(Variables{}, Variables{{"SELLERMAGNET_API_KEY", ""}})});
  CHECK_THROWS_WITH(rn::Runner<PriceWatch>(sandbox), says("SELLERMAGNET_API_KEY is unset or empty"));
}

struct HastyWatch : PriceWatch {
  static constexpr rn::Meta meta{.key = "hasty-watch"};
};

TEST_CASE_METHOD(Shop, "A run's timeout that is shorter than its request's is an error that names both") {
  CHECK_THROWS_WITH(rn::Runner<HastyWatch>(sandbox).run(), says("120 s") && says("60 s") && says("Meta::timeout"));
  CHECK(sandbox.api.requests().empty());
}

}  // namespace tests::example_price_watch
