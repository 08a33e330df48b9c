#include "price_alerts.hpp"

#include "support/test.hpp"

namespace tests::price_alerts {

rn::Response price(double amount) {
  return {.body = {{"success", true}, {"data", {{"productInfo", {{"buyBoxInfo", {{"price", amount}}}}}}}}};
}

struct Alerts {
  Alerts() {
    rn::Project project;
    examples::add_price_alerts(project);
    sandbox.deploy(project, {{"price-alerts",
                              {{"watch", {{"apiKey", "test-key"}, {"apiBase", "https://shop.example"}}},
                               {"post", {{"webhookUrl", "https://chat.example/hook"}}}}}});
  }

  [[nodiscard]] std::vector<std::string> posts() const {
    std::vector<std::string> texts;
    for (const auto& request : sandbox.api.requests()) {
      if (request.method == "POST") texts.push_back(rn::Value::parse(request.body.bytes())["text"].str());
    }
    return texts;
  }

  rn::Sandbox sandbox;
  rn::FakeApi::Route& shop = sandbox.api.on("GET", "https://shop.example/amazon-product-lookup");
  rn::FakeApi::Route& chat = sandbox.api.on("POST", "https://chat.example/hook");
};

TEST_CASE_METHOD(Alerts, "price alerts post to chat only on a drop") {
  shop.reply(price(200)).reply(price(210)).reply(price(189)).reply(price(188));
  chat.reply({});

  sandbox.advance(24h);

  CHECK(sandbox.runs("price-alerts").size() == 4);
  CHECK(posts() == std::vector<std::string>{"B0CL61F39H fell 10%, from 210 to 189"});
}

TEST_CASE_METHOD(Alerts, "price alerts wait out a chat outage without another lookup") {
  shop.reply(price(200)).reply(price(100));
  chat.reply({.status = 500}).reply({});

  sandbox.advance(13h);

  CHECK(posts().size() == 2);
  CHECK(sandbox.api.requests().size() == 4);
  CHECK(sandbox.runs("price-alerts").back()["status"] == "succeeded");
}

}  // namespace tests::price_alerts
