#include "support/test.hpp"

namespace tests::embedding_in_memory {

struct Orders : rn::Source<> {
  static constexpr rn::Meta meta{.key = "orders", .dedupe = rn::Dedupe::unique};

  rn::HttpInterface http{this, "http"};
  rn::Timer timer{this, "timer", {.interval = 5min}};

  void run(const rn::HttpEvent& event) { emit(event.body, {.id = event.body["id"]}); }
  void run(const rn::TimerEvent& /*tick*/) { log("tick"); }
};

struct Book : rn::Action<rn::Value> {
  static constexpr rn::Meta meta{.key = "book"};

  rn::Prop<int> amount{this, "amount"};

  rn::Value run(rn::Step& /*step*/) override {
    return fetch({.method = "POST", .url = "https://ledger.example/entries", .body = {{"amount", *amount}}}).json();
  }
};

TEST_CASE("A program without the host runs a source on the real time") {
  const auto real_now = [] { return std::chrono::floor<rn::Duration>(std::chrono::system_clock::now()); };
  rn::Sandbox sandbox({.start = real_now()});
  rn::Runner<Orders> orders(sandbox);
  orders.deploy();

  // For each message that your program receives:
  sandbox.set_clock(real_now());
  const auto outcome = orders.request({.method = "POST", .body = rn::Body(R"({"id":7})", "application/json")});
  CHECK(outcome.response->status == 200);
  CHECK(outcome.events.at(0).id == "7");

  CHECK(outcome.events.at(0).ts == sandbox.now());
  sandbox.set_clock(sandbox.now() + 5min);
  CHECK(orders.last().logs == std::vector<std::string>{"tick"});
}

TEST_CASE("A source feeds a workflow that is approved, fails and is replayed") {
  const auto ask = [](rn::Step& step) { step.exports["approve"] = step.flow.suspend(24h).resume_url; };

  rn::Project project;
  project.source<Orders>("orders");
  project.workflow("settle")
      .on("orders")
      .step("ask", ask)
      .step<Book>("book", {{"amount", "{{steps.trigger.event.amount}}"}}, {.retry = {.attempts = 3}});

  rn::Sandbox sandbox;
  sandbox.api.on("POST", "https://ledger.example/entries").reply({.status = 500});
  sandbox.deploy(project);
  sandbox.request({.method = "POST", .url = "/orders", .body = {{"id", 7}, {"amount", 2500}}});

  const auto run = sandbox.runs("settle").at(0);
  sandbox.request({.method = "POST", .url = run["steps"][0]["exports"]["approve"].str()});
  CHECK(sandbox.runs("settle").at(0)["status"] == "retrying");
  CHECK_THROWS_AS(sandbox.advance(1min), rn::HttpError);  // The third attempt.

  sandbox.api.on("POST", "https://ledger.example/entries").reply({.body = {{"ok", true}}});
  sandbox.replay("settle", run["id"].str());
  CHECK(sandbox.runs("settle").at(0)["status"] == "succeeded");
}

}  // namespace tests::embedding_in_memory
