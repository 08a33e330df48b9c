#pragma once

#include <chrono>
#include <cmath>
#include <string>

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;
using namespace std::chrono_literals;

/// Looks up an Amazon product's Buy Box price. Gives an alert if it fell by 3% or more since the last run, or null.
struct PriceWatch : rn::Action<> {
  // Ten minutes cover four attempts of 120 s, and the waits between them.
  static constexpr rn::Meta meta{.key = "price-watch", .name = "Price watch", .version = "1.0.0", .timeout = 10min};
  static constexpr double least_drop_percent = 3;

  rn::DataStore prices{this, "dataStore"};
  rn::Prop<std::string> asin{this, "asin", {.label = "ASIN", .default_value = "B0CL61F39H"}};
  rn::Prop<std::string> marketplace{this, "marketplaceId", {.label = "Marketplace", .default_value = "ATVPDKIKX0DER"}};
  rn::Prop<rn::Secret> api_key{this, "apiKey", {.env = "SELLERMAGNET_API_KEY"}};
  rn::Prop<std::string> api_base{
      this, "apiBase", {.default_value = "https://sellermagnet-api.com/api", .env = "SELLERMAGNET_API_BASE"}};

  rn::Value run(rn::Step& step) override {
    auto& alert = step.exports["alert"] = nullptr;
    try {
      alert = compare_and_store(look_up());
    } catch (const rn::HttpError& error) {
      const auto& reply = error.reply;
      const auto message = reply.body["message"].value_or(rn::Value(reply.reason));
      step.exports["error"] = std::to_string(reply.status) + ": " + message.str();
    } catch (const rn::NetworkError& error) {
      step.exports["error"] = error.what();
    }
    return alert;
  }

  /// Attempts can be billed, so only those that may go better are repeated. A 500 gets one more try.
  [[nodiscard]] rn::Value look_up() const {
    const auto reply = fetch(
        {.url = *api_base + (api_base->ends_with('/') ? "" : "/") + "amazon-product-lookup",
         .query = {{"asin", *asin}, {"marketplaceId", *marketplace}},
         .headers = {{"X-Api-Key", api_key->reveal()}},
         .timeout = 120s,
         .retry = {.attempts = 4, .statuses = {429, 502, 503}, .per_status = {{500, 2}}, .network_errors = false}});
    if (!reply.body["success"].truthy()) throw rn::HttpError("the lookup failed", reply);
    return reply.body["data"]["productInfo"];
  }

  [[nodiscard]] rn::Value compare_and_store(const rn::Value& product) const {
    const auto key = *asin + ":" + *marketplace;
    const auto last = prices.get(key);
    const auto price = product["buyBoxInfo"]["price"];  // "N/A" when nobody has the Buy Box.
    prices.set(key, price.is_number() ? price : nullptr);
    if (!price.is_number() || !last.is_number() || last <= 0) return nullptr;

    const auto drop = std::round((last.as<double>() - price.as<double>()) / last.as<double>() * 1000) / 10;
    if (drop < least_drop_percent) return nullptr;
    return {{"asin", *asin}, {"title", product["title"]}, {"from", last}, {"to", price}, {"dropPct", drop}};
  }
};

}  // namespace examples
