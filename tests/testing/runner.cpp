#include "counter.hpp"
#include "support/scripted.hpp"

namespace tests::runners {

struct Lookup : rn::Action<double> {
  static constexpr rn::Meta meta{.key = "lookup", .name = "Lookup", .version = "1.0.0", .timeout = 150s};

  rn::DataStore prices{this, "prices"};
  rn::Prop<rn::Secret> key{this, "apiKey", {.env = "SHOP_API_KEY"}};

  double run(rn::Step& step) override {
    const auto reply = fetch({.url = "https://shop.example/price",
                              .query = {{"sku", "A-1"}},
                              .headers = {{"X-Api-Key", key->reveal()}},
                              .timeout = 120s,
                              .retry = {.attempts = 4, .per_status = {{500, 2}}}});
    step.exports["previous"] = prices.get("A-1");
    prices.set("A-1", reply.json()["price"]);
    step.summary = "Looked up A-1";
    return reply.json()["price"].as<double>();
  }
};

TEST_CASE("An action runs against the sandbox's API and stores") {
  rn::Sandbox sandbox;
  sandbox.api.on("GET", "https://shop.example/price").reply({.status = 503}).reply({.body = {{"price", 9.5}}});
  sandbox.store("prices").set("A-1", 12);
  rn::Runner<Lookup> lookup(sandbox, {{"apiKey", "test-key"}});

  const auto outcome = lookup.run();
  CHECK(outcome.result == 9.5);
  CHECK(outcome.exports["previous"] == 12);
  CHECK(outcome.summary == "Looked up A-1");
  CHECK(sandbox.store("prices").get("A-1") == 9.5);
  CHECK(sandbox.api.requests().size() == 2);
}

TEST_CASE("An action is given the event and the earlier steps") {
  rn::Runner<ScriptedAction> action;
  const auto steps = act(action, [](auto& /*self*/, rn::Step& step) { return step.steps; },
                         {.event = {{"id", 7}}, .steps = {{"first", {{"$return_value", 1}}}}})
                         .result;
  CHECK(steps["trigger"]["event"]["id"] == 7);
  CHECK(steps["first"]["$return_value"] == 1);
}

TEST_CASE("A summary is masked, and may be cut in the middle of a character") {
  rn::Runner<ScriptedAction> action;
  const auto outcome = act(action, [](ScriptedAction& self, rn::Step& step) {
    step.summary = self.key->reveal() + " caf\xC3";
    return rn::Value();
  });
  CHECK(outcome.summary == R"(*** caf\xc3)");
}

TEST_CASE("log joins its parts with nothing between them") {
  rn::Runner<Script> source;
  const auto outcome = tick(
      source, [](Script& self) { self.log("a", 1, ' ', 2.5, rn::Value("b"), rn::array(true), 90s, ' ', self.now()); });
  CHECK(outcome.logs.at(0) == "a1 2.5b[true]90 s 2027-01-01T00:00:00.000Z");
}

TEST_CASE("A runner rethrows what the run threw, and last() has the outcome") {
  rn::Runner<Script> source;
  CHECK_THROWS_WITH(source.last(), says("has not run yet"));
  CHECK_THROWS_AS(tick(source,
                       [](Script& self) {
                         self.log("so far");
                         throw Boom();
                       }),
                  Boom);
  CHECK(source.last().logs.at(0) == "so far");
  CHECK(source.last().error == "boom");
}

TEST_CASE("advance fires all that falls due, up to and including its end") {
  rn::Runner<examples::Counter> counter;
  counter.advance(1h);
  CHECK(counter.db().get("counter") == 12);
}

TEST_CASE("Runners in one sandbox share its clock, and tick in order of time") {
  rn::Sandbox sandbox({.start = at("2030-05-05T00:00:00Z")});
  const rn::Runner<Script> slow(sandbox, {{"timer", {{"intervalSeconds", 5}}}});
  const rn::Runner<Script> quick(sandbox, {{"timer", {{"intervalSeconds", 3}}}});
  std::string order;
  Script::code = [&](Script& self) { order += self.http.endpoint().ends_with(quick.name()) ? 'q' : 's'; };
  sandbox.advance(11s);
  CHECK(order == "qsqqs");
  CHECK(sandbox.now() == at("2030-05-05T00:00:11Z"));
}

struct Greeter : rn::Source<> {
  static constexpr rn::Meta meta{.key = "greeter"};
  rn::Timer timer{this, "timer", {.interval = 1h}};
  void deploy() override { emit("deploy", {.id = "deploy"}); }
  void run(const rn::TimerEvent& /*tick*/) { emit("tick", {.id = "tick"}); }
};

TEST_CASE("A runner runs the hooks before the first run, and not before") {
  rn::Runner<Greeter> greeter;
  CHECK(greeter.events().empty());
  CHECK(ids_of(greeter.tick().events) == "tick");
  CHECK(ids_of(greeter.events()) == "deploy tick");
}

TEST_CASE("A view of a db outlasts a restart") {
  rn::Sandbox sandbox;
  sandbox.deploy(rn::Project().source<examples::Counter>("a-counter-with-a-long-name"));
  const auto db = sandbox.db("a-counter-with-a-long-name");
  sandbox.restart(5min);
  CHECK(db.get("counter") == 1);
}

TEST_CASE("Sandboxes share nothing") {
  rn::Runner<examples::Counter> one;
  const rn::Runner<examples::Counter> other;
  one.advance(1h);
  CHECK(other.db().keys().empty());
  CHECK(one.sandbox().now() - other.sandbox().now() == 1h);
}

}  // namespace tests::runners
