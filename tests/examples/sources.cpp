#include <string>
#include <vector>
#include "counter.hpp"
#include "nested_state.hpp"
#include "pagination.hpp"
#include "seen_ids.hpp"
#include "stored_config.hpp"
#include "support/scripted.hpp"

namespace tests::example_sources {

rn::Value item(const rn::Value& id) { return {{"id", id}, {"name", "Lamp"}}; }

rn::Request post_items(const rn::Value& items) { return {.method = "POST", .body = {{"items", items}}}; }

TEST_CASE("The counter counts its ticks, across a restart") {
  rn::Runner<examples::Counter> counter;
  counter.advance(10min);
  counter.sandbox().restart();
  const auto outcome = counter.tick();

  CHECK(counter.db().get("counter") == 3);
  CHECK(outcome.events.at(0).event["executionNumber"] == 3);
  CHECK(outcome.logs.at(0) == "run number 3");
  CHECK(counter.db().get("lastExecution")["timestamp"] == counter.sandbox().now());
}

TEST_CASE("The nested state's error count survives the throw") {
  rn::Runner<examples::NestedState> source;
  source.sandbox()
      .api.on("GET", "https://api.example/users")
      .reply({.body = rn::array(item(1), item(2))})
      .reply({.status = 500})
      .reply({.body = rn::array(item(2), item(3))});
  source.tick();
  CHECK_THROWS_AS(source.tick(), rn::HttpError);
  CHECK(source.db().get("appState")["metrics"]["errorCount"] == 1);

  CHECK(source.tick().events.at(0).event == rn::Value{{"processedCount", 2}, {"totalUsers", 3}, {"totalProcessed", 4}});
  const auto state = source.db().get("appState");
  CHECK(state["metrics"]["errorCount"] == 1);
  CHECK(state["users"]["3"] ==
        rn::Value{{"id", 3}, {"name", "Lamp"}, {"processedAt", source.sandbox().now()}, {"status", "processed"}});
}

TEST_CASE("Pagination resumes at the page that failed") {
  rn::Runner<examples::Pagination> source;
  auto& api = source.sandbox().api;
  api.on("GET", "https://api.example/pages")
      .reply({.body = {{"items", rn::array(item(1), item(2))}, {"nextPageToken", "p2"}}})
      .reply({.status = 500})
      .reply({.body = {{"items", rn::array(item(3))}}});
  CHECK_THROWS_AS(source.tick(), rn::HttpError);
  CHECK(ids_of(source.events()) == "1 2");

  source.tick();
  CHECK(ids_of(source.events()) == "1 2 3");
  CHECK(api.requests().at(0).query.empty());
  CHECK(api.requests().at(2).query.get("pageToken") == "p2");
  CHECK_FALSE(source.db().has("nextPageToken"));
  CHECK(source.db().get("lastPageProcessed")["hasMore"] == false);
}

TEST_CASE("Seen ids are emitted once") {
  rn::Runner<examples::SeenIds> source;
  source.request(post_items(rn::array(item(1), item(2), item(1))));
  const auto outcome = source.request(post_items(rn::array(item(2), item("x"))));
  CHECK(ids_of(source.events()) == "1 2 x");
  CHECK(outcome.events.at(0).summary == "New item: Lamp");
  CHECK(source.request({.method = "POST"}).events.empty());
}

TEST_CASE("Seen ids are trimmed from the oldest, not the smallest") {
  rn::Runner<examples::SeenIds> source;
  std::vector<std::string> descending;
  for (int id = 99'999; id >= 90'000; --id) descending.push_back(std::to_string(id));
  source.db().set("seenIds", descending);
  source.request(post_items(rn::array(item(90'000))));
  CHECK(source.db().get("seenIds").size() == 10'000);

  source.request(post_items(rn::array(item(1))));
  CHECK(source.db().get("seenIds").size() == 5'000);
  CHECK(ids_of(source.request(post_items(rn::array(item(1), item(90'000), item(99'999)))).events) == "99999");
}

TEST_CASE("A throw among the seen ids loses no item and repeats none") {
  rn::Sandbox sandbox({.limits = {.stored_value = 100}});
  rn::Runner<examples::SeenIds> source(sandbox);
  const rn::Value too_large{{"id", 2}, {"name", std::string(200, 'x')}};
  CHECK_THROWS_AS(source.request(post_items(rn::array(item(1), too_large, item(3)))), rn::ValueError);
  CHECK(source.request(post_items(rn::array(item(1), item({})))).response->status == 400);

  source.request(post_items(rn::array(item(1), item(2), item(3))));
  CHECK(ids_of(source.events()) == "1 2 3");
}

TEST_CASE("The stored configuration starts as the default, can be edited, and can be reset") {
  rn::Sandbox sandbox;
  sandbox.api.on("GET", "https://api.example/items").reply({.body = parse(R"([
    {"id": 1, "type": "ad", "name": "A", "priority": 1}, {"id": 2, "type": "job", "name": "B", "priority": 5},
    {"id": 3, "type": "job", "name": "C", "priority": 0}, {"id": 4, "type": "job", "name": "D"}])")});
  {
    rn::Runner<examples::StoredConfig> source(sandbox);
    CHECK(ids_of(source.tick().events) == "1 2");
    CHECK(source.last().logs.back() == "kept 2 of 4 items");

    auto config = source.db().get("config").as<rn::json>();
    config.merge_patch(R"({"batchSize": 7, "enableLogging": false, "filters": {"excludeTypes": ["ad"]}})"_json);
    source.db().set("config", config);
    CHECK(ids_of(source.tick().events) == "2");
    CHECK(source.last().logs.empty());
    CHECK(sandbox.api.requests().back().query.get("limit") == "7");
  }
  rn::Runner<examples::StoredConfig> reset(sandbox, {{"resetConfig", true}});
  CHECK(ids_of(reset.tick().events) == "1 2");
  CHECK(reset.db().get("config")["batchSize"] == 50);
}

}  // namespace tests::example_sources
