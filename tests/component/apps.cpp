#include "support/test.hpp"

namespace tests::apps {

struct Shop : rn::App {
  using App::App;

  rn::Prop<rn::Secret> key{this, "apiKey", {.env = "SHOP_API_KEY"}};
  rn::Prop<std::string> region{this, "region", {.default_value = "eu", .options = {"eu", "us"}}};

  std::string base_url() const override { return "https://" + *region + ".shop.example/v2/"; }
  void authorize(rn::Request& request) const override { request.headers.set("X-Api-Key", key->reveal()); }

  static rn::PropSpec<int> quantity() {
    return {.label = "Quantity", .description = "How many.", .default_value = 1, .min = 1, .max = 99};
  }
};

struct Get : rn::Action<> {
  static constexpr rn::Meta meta{.key = "get", .version = "1.0.0"};

  Shop shop{this, "shop"};
  rn::Prop<std::string> url{this, "url", {.default_value = "/orders"}};
  rn::Prop<int> quantity{this, "quantity", Shop::quantity().with({.label = "Boxes", .max = 5})};

  rn::Value run(rn::Step& /*step*/) override {
    shop.log("with ", shop.key->reveal());
    return shop.fetch({.url = *url}).body;
  }
};

/// What goes out for `url`.
inline rn::Request sent_for(const std::string& url, const std::string& route) {
  rn::Sandbox sandbox;
  sandbox.api.on("GET", route).reply({});
  rn::Runner<Get>(sandbox, {{"shop", {{"apiKey", "k3y-text"}}}, {"url", url}}).run();
  return sandbox.api.requests().at(0);
}

TEST_CASE("an app sends a path below its base URL, with its credentials") {
  const std::string url = GENERATE("/orders", "orders", "https://eu.shop.example/v2/orders");
  CHECK(sent_for(url, "https://eu.shop.example/v2/orders").headers.get("x-api-key") == "k3y-text");
}

TEST_CASE("a path cannot lead an app to another host") {
  CHECK(sent_for("//other.example/x", "https://eu.shop.example/v2//other.example/x").headers.size() == 1);
  CHECK(sent_for("@other.example", "https://eu.shop.example/v2/@other.example").headers.size() == 1);
}

TEST_CASE("an app gives no credential to another origin") {
  const std::string url = GENERATE("https://other.example/x", "http://eu.shop.example/x", "https://eu.shop.example:1/x",
                                   "https://eu.shop.example@other.example/x", "https://eu.shop.example.example/x");
  CHECK(sent_for(url, url).headers.empty());
}

TEST_CASE("the props of an app are set below its name or from its variable, and its secret is masked") {
  rn::Sandbox sandbox({.environment = {{{"SHOP_API_KEY", "from-env"}}}});
  sandbox.api.on("GET", "https://us.shop.example/v2/orders").reply({});

  CHECK(rn::Runner<Get>(sandbox, {{"shop.region", "us"}}).run().logs == std::vector<std::string>{"with ***"});
  CHECK(sandbox.api.requests().at(0).headers.get("x-api-key") == "from-env");
}

TEST_CASE("a fault in the props of an app is named in full") {
  rn::Sandbox sandbox({.environment = {{{"OTHER", ""}}}});
  CHECK_THROWS_WITH(rn::Runner<Get>(sandbox, {{"shop", {{"region", "mars"}, {"apikey", "x"}}}}),
                    says(R"("shop.apiKey": is required)") && says(R"("shop.region": must be "eu" or "us")") &&
                        says(R"("shop.apikey": there is no such prop)"));
  CHECK_THROWS_WITH(rn::Runner<Get>(sandbox, {{"shop", "a key"}}), says("shop: props must be a JSON object"));
}

TEST_CASE("describe shows an app, its props, and a definition with the changes of its component") {
  const auto props = rn::Runner<Get>({{"shop.apiKey", "k3y-text"}}).describe()["configurable_props"];

  CHECK(props[0] == rn::Value{{"name", "shop"}, {"type", "app"}, {"app", "shop"}});
  CHECK(props[1] == rn::Value{{"name", "shop.apiKey"}, {"type", "string"}, {"secret", true}});
  CHECK(props[4] == rn::Value::parse(R"({"name": "quantity", "type": "integer", "label": "Boxes",
      "description": "How many.", "optional": true, "default": 1, "min": 1, "max": 5})"));
}

TEST_CASE("both the kept and the changed bounds of a definition are enforced") {
  CHECK_THROWS_WITH(rn::Runner<Get>({{"shop.apiKey", "k"}, {"quantity", 0}}), says("at least 1"));
  CHECK_THROWS_WITH(rn::Runner<Get>({{"shop.apiKey", "k"}, {"quantity", 6}}), says("at most 5"));
}

struct Copy : rn::Action<> {
  static constexpr rn::Meta meta{.key = "copy", .version = "1.0.0"};
  Shop from{this, "from"};
  Shop to{this, "to"};

  rn::Value run(rn::Step& /*step*/) override {
    return to.fetch({.method = "POST", .url = "orders", .body = from.fetch({.url = "orders"}).json()}).status;
  }
};

TEST_CASE("one component can hold the same app twice, with two accounts") {
  rn::Runner<Copy> copy({{"from.apiKey", "one"}, {"to", {{"apiKey", "two"}, {"region", "us"}}}});
  auto& api = copy.sandbox().api;
  api.on("GET", "https://eu.shop.example/v2/orders").reply({.body = rn::array(1)});
  api.on("POST", "https://us.shop.example/v2/orders").reply({.status = 201});

  CHECK(copy.run().result == 201);
  CHECK(api.requests().at(0).headers.get("x-api-key") == "one");
  CHECK(api.requests().at(1).headers.get("x-api-key") == "two");
}

}  // namespace tests::apps
