#include "support/test.hpp"

#include <map>
#include <string>

// A subscription as mail providers offer it: validated by a handshake, and gone unless it is renewed.
namespace tests::mail_subscription {

struct Mailbox : rn::App {
  using App::App;
  rn::Prop<rn::Secret> token{this, "token"};

  std::string base_url() const override { return "https://mail.example"; }
  void authorize(rn::Request& request) const override {
    request.headers.set("Authorization", "Bearer " + token->reveal());
  }

  /// False if the provider does not know it.
  bool change_subscription(const std::string& method, const rn::Value& id, const rn::Value& body = {}) const {
    try {
      fetch({.method = method, .url = "/subscriptions/" + id.str(), .body = body});
      return true;
    } catch (const rn::HttpError& error) {
      if (error.reply.status != 404) throw;
      return false;
    }
  }
};

struct NewMail : rn::Source<> {
  static constexpr rn::Meta meta{.key = "new-mail", .version = "1.0.0", .dedupe = rn::Dedupe::unique};

  Mailbox mail{this, "mail"};
  rn::HttpInterface http{this, "http", {.custom_response = true}};
  rn::Timer timer{this, "timer", {.interval = 24h}};
  rn::DatabaseService db{this, "db"};

  void activate() override {
    const rn::Value wanted{{"url", http.endpoint()}, {"expires", expiry()}};
    db.set("subscription", mail.fetch({.method = "POST", .url = "/subscriptions", .body = wanted}).json()["id"]);
  }

  void deactivate() override { mail.change_subscription("DELETE", db.get("subscription")); }

  void run(const rn::TimerEvent& /*tick*/) {
    if (!mail.change_subscription("PATCH", db.get("subscription"), {{"expires", expiry()}})) reactivate();
  }

  void run(const rn::HttpEvent& event) {
    if (event.query.contains("challenge")) return http.respond({.body = event.query["challenge"].str()});
    if (event.body["subscription"] != db.get("subscription")) throw rn::Rejected(401);
    emit(event.body["message"], {.id = event.body["message"]["id"]});
  }

 private:
  std::string expiry() const { return rn::iso8601(now() + 72h); }
};

struct Provider {
  rn::Sandbox sandbox;
  rn::Runner<NewMail> source{sandbox, {{"mail.token", "mail-token"}}};
  std::map<std::string, rn::Time> expiries;
  int issued = 0;

  Provider() {
    sandbox.api.on("POST", "https://mail.example/subscriptions").handle([this](const auto& r) { return subscribe(r); });
  }

  rn::Response subscribe(const rn::Request& request) {
    const auto wanted = request.body.json();
    const auto echo = sandbox.request({.method = "POST", .url = wanted["url"].str(), .query = {{"challenge", "a b"}}});
    if (echo.response->body.bytes() != "a b") return {.status = 400, .body = "the handshake failed"};

    const auto id = "s" + std::to_string(++issued);
    expiries[id] = wanted["expires"].as<rn::Time>();
    const auto change = [this, id](const rn::Request& again) -> rn::Response {
      if (expiries.erase(id) == 0) return {.status = 404};
      if (again.method == "PATCH") expiries[id] = again.body.json()["expires"].as<rn::Time>();
      return {};
    };
    for (const auto* method : {"PATCH", "DELETE"}) {
      sandbox.api.on(method, "https://mail.example/subscriptions/" + id).handle(change);
    }
    return {.status = 201, .body = {{"id", id}}};
  }

  int notify(const std::string& subscription, int message) {
    const rn::Value body{{"subscription", subscription}, {"message", {{"id", message}}}};
    return source.request({.method = "POST", .body = body}).response->status;
  }
};

TEST_CASE_METHOD(Provider, "a source answers the handshake while it subscribes, and then receives mail") {
  CHECK(notify("s1", 7) == 200);
  CHECK(notify("other", 8) == 401);
  REQUIRE(source.events().size() == 1);
  CHECK(source.events()[0].id == "7");
}

TEST_CASE_METHOD(Provider, "a timer keeps one subscription alive") {
  source.advance(10 * 24h);
  CHECK(issued == 1);
  CHECK(expiries.at("s1") == sandbox.now() + 72h);
}

TEST_CASE_METHOD(Provider, "when renewing gets 404, the source subscribes afresh, handshake included") {
  source.deploy();
  expiries.clear();
  source.advance(24h);
  CHECK(expiries.contains("s2"));
  CHECK(notify("s2", 7) == 200);
}

TEST_CASE_METHOD(Provider, "subscribing afresh is tried again until it works, across a restart too") {
  source.deploy();
  expiries.clear();
  sandbox.api.on("POST", "https://mail.example/subscriptions")
      .reply({.status = 500})
      .handle([this](const auto& request) { return subscribe(request); });
  CHECK_THROWS_WITH(source.advance(24h), says("500"));
  CHECK(notify("s1", 7) == 503);

  sandbox.restart(1min);
  CHECK(notify("s2", 7) == 200);
}

TEST_CASE_METHOD(Provider, "when unsubscribing gets 404, deactivation completes") {
  source.deploy();
  expiries.clear();
  CHECK_NOTHROW(source.pause());
  CHECK(sandbox.api.requests().back().method == "DELETE");
  CHECK(notify("s1", 7) == 404);
}

}  // namespace tests::mail_subscription
