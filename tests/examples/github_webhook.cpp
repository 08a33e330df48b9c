#include "support/test.hpp"

#include "github_webhook.hpp"

namespace tests::github_webhook {

constexpr auto hooks = "https://api.github.com/repos/acme/rocket/hooks";
constexpr auto hook = "https://api.github.com/repos/acme/rocket/hooks/41";
constexpr auto endpoint = "https://sandbox.test/github-webhook";

struct Subscribed {
  rn::Sandbox sandbox;
  rn::Runner<examples::GitHubWebhook> source{
      sandbox, {{"github.token", "gh-token"}, {"repo", "acme/rocket"}, {"secret", "new"}, {"previousSecret", "old"}}};

  Subscribed() {
    sandbox.api.on("GET", hooks).reply({.body = rn::array()});
    sandbox.api.on("POST", hooks).reply({.status = 201, .body = {{"id", 41}}});
    sandbox.api.on("DELETE", hook).reply({.status = 204});
  }

  int deliver(const std::string& type, const std::string& id, const std::string& secret = "new") {
    const rn::Body body{{"action", "opened"}};
    const auto signature = "sha256=" + rn::to_hex(rn::hmac_sha256(secret, body.bytes()));
    const rn::Fields headers{{"X-Hub-Signature-256", signature}, {"X-GitHub-Event", type}, {"X-GitHub-Delivery", id}};
    return source.request({.method = "POST", .headers = headers, .body = body}).response->status;
  }

  std::string methods() const {
    std::string all;
    for (const auto& request : sandbox.api.requests()) all += (all.empty() ? "" : " ") + request.method;
    return all;
  }
};

TEST_CASE_METHOD(Subscribed, "github-webhook subscribes its endpoint, once, however often it restarts") {
  source.deploy();
  sandbox.restart();

  CHECK(methods() == "GET POST");
  const auto sent = sandbox.api.requests().back().body.json();
  CHECK(sent["events"] == rn::array("issues"));
  CHECK(sent["config"] == rn::Value{{"url", endpoint}, {"content_type", "json"}, {"secret", "new"}});
}

TEST_CASE_METHOD(Subscribed, "github-webhook takes over a hook that is there for its endpoint") {
  const auto listed = [](int id, const char* url) { return rn::Value{{"id", id}, {"config", {{"url", url}}}}; };
  sandbox.api.on("GET", hooks).reply({.body = rn::array(listed(40, "https://other.example"), listed(41, endpoint))});
  sandbox.api.on("PATCH", hook).reply({.body = {{"id", 41}}});
  source.deploy();
  CHECK(methods() == "GET PATCH");
}

TEST_CASE_METHOD(Subscribed, "github-webhook emits a signed delivery once, and neither pings nor forgeries") {
  CHECK(deliver("ping", "a") == 200);
  CHECK(deliver("issues", "b") == 200);
  CHECK(deliver("issues", "b") == 200);
  CHECK(deliver("issues", "c", "guess") == 401);
  CHECK(deliver("push", "d", "old") == 200);

  const auto events = source.events();
  REQUIRE(events.size() == 2);
  CHECK(events[0].name == "issues");
  CHECK(events[0].event == rn::Value{{"action", "opened"}});
  CHECK(events[1].id == "d");
}

TEST_CASE_METHOD(Subscribed, "github-webhook unsubscribes on pause and remove, and subscribes on resume") {
  source.pause();
  CHECK(methods() == "GET POST DELETE");
  CHECK(deliver("issues", "a") == 404);

  source.resume();
  CHECK(deliver("issues", "b") == 200);
  CHECK(source.events().size() == 1);

  source.remove();
  CHECK(methods() == "GET POST DELETE GET POST DELETE");
}

TEST_CASE_METHOD(Subscribed, "github-webhook deactivates even if its hook is gone") {
  sandbox.api.on("DELETE", hook).reply({.status = 404});
  CHECK_NOTHROW(source.pause());
  CHECK_FALSE(source.db().has("hook"));
}

TEST_CASE_METHOD(Subscribed, "github-webhook reports any other failure to unsubscribe") {
  sandbox.api.on("DELETE", hook).reply({.status = 403});
  CHECK_THROWS_WITH(source.pause(), says("403"));
  CHECK(deliver("issues", "a") == 404);
}

}  // namespace tests::github_webhook
