#include <string>
#include "basics.hpp"
#include "support/test.hpp"

namespace tests::example_endpoints {

TEST_CASE("Visits are counted up to the limit") {
  rn::Runner<examples::Visits> visits({{"limit", 1}});

  const auto first = visits.request({.method = "POST", .body = {{"id", 7}}});
  CHECK(first.response->body.json()["count"] == 1);
  CHECK(first.events.at(0).id == "7");

  CHECK(visits.request({.method = "POST"}).response->status == 429);
  CHECK(visits.db().get("count") == 1);
}

TEST_CASE("The responses example answers with JSON, on success and on error") {
  rn::Runner<examples::Responses> source;
  const auto good = source.request({.method = "POST", .body = {{"amounts", rn::array(2, 3.5)}}}).response.value();
  CHECK(good.status == 200);
  CHECK(good.header("content-type") == "application/json");
  CHECK(good.header("x-processing-time") == "0ms");
  CHECK(good.body.bytes() == R"({"success":true,"data":{"total":5.5},"timestamp":"2027-01-01T00:00:00.000Z"})");

  const auto bad = source.request({.method = "POST", .body = {{"amounts", rn::array("two")}}}).response.value();
  CHECK(bad.status == 500);
  CHECK(bad.body.json()["code"] == "PROCESSING_ERROR");
  CHECK_THAT(bad.body.json()["error"].str(), says("body.amounts[0]"));
}

TEST_CASE("The routing example serves text, JSON, a webhook and a download") {
  rn::Runner<examples::Routing> source;
  source.sandbox().api.on("GET", "https://api.example/data").reply({.body = rn::array(1)});
  struct Route {
    std::string method, url;
    int status;
    std::string type, body;
  };
  for (const auto& [method, url, status, type, body] :
       std::vector<Route>{{"GET", "/health", 200, "text/plain; charset=utf-8", "OK"},
                          {"GET", "/api/data?tag=a&tag=b", 200, "application/json", "[1]"},
                          {"POST", "/webhook", 202, "application/json", R"({"received":true,"id":1})"},
                          {"GET", "/webhook", 404, "application/json", R"({"error":"Endpoint not found"})"},
                          {"GET", "/download", 200, "application/octet-stream", "received\r\n1\r\n"}}) {
    const auto response = source.request({.method = method, .url = url}).response.value();
    CHECK(response.status == status);
    CHECK(response.header("content-type") == type);
    CHECK(response.body.bytes() == body);
  }
  CHECK(source.last().response->header("content-disposition") == "attachment; filename=data.csv");
  CHECK(source.sandbox().api.requests().at(0).url == "https://api.example/data?tag=a&tag=b");
  CHECK(source.events().size() == 1);
}

TEST_CASE("The rate limiter passes exactly 100 requests a minute, and its old windows expire") {
  rn::Runner<examples::RateLimiter> limiter;
  for (int sent = 0; sent < 120; ++sent) limiter.request({});
  CHECK(limiter.events().size() == 100);

  limiter.advance(59'999ms);
  const auto refused = limiter.request({}).response.value();
  CHECK(refused.status == 429);
  CHECK(refused.header("retry-after") == "60");

  limiter.advance(1ms);
  const auto passed = limiter.request({}).response.value();
  CHECK(passed.header("x-window-count") == "1");
  CHECK(passed.header("x-request-count") == "122");
  CHECK(limiter.db().keys("requests:") == std::vector<std::string>{"requests:2027-01-01T00:01:00.000Z"});
}

TEST_CASE("The basic examples deploy together, each under its key") {
  rn::Project project;
  examples::add_basics(project);
  rn::Sandbox sandbox;
  sandbox.deploy(project, {{"price-watch", {{"apiKey", "test-key"}}}});
  CHECK(project.definitions().size() == 10);
  for (const auto& definition : project.definitions())
    CHECK(sandbox.describe(definition.name)["key"] == definition.name);
}

}  // namespace tests::example_endpoints
