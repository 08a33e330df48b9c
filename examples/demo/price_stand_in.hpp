#pragma once

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;

/// Plays the price API for the demo. A product costs 444.99 when it is first looked up, and 399 from then on.
struct PriceStandIn : rn::Source<> {
  static constexpr rn::Meta meta{.key = "price-stand-in", .name = "Stand-in for the price API", .version = "1.0.0"};

  rn::HttpInterface http{this, "http", {.custom_response = true}};
  rn::DatabaseService db{this, "db"};

  void run(const rn::HttpEvent& event) {
    if (event.path != "/amazon-product-lookup") throw rn::Rejected(404, "no such endpoint");
    if (!event.header("X-Api-Key")) throw rn::Rejected(401, "send any key as X-Api-Key");

    const auto seen = "seen:" + event.query["asin"].str();
    const rn::Value product{{"title", "Games console"}, {"buyBoxInfo", {{"price", db.has(seen) ? 399 : 444.99}}}};
    db.set(seen, true);
    http.respond({.body = {{"success", true}, {"data", {{"productInfo", product}}}}});
  }
};

inline void add_price_stand_in(rn::Project& project) { project.source<PriceStandIn>("price-stand-in"); }

}  // namespace examples
