#include <string>
#include "support/scripted.hpp"

namespace tests::fake_api {

struct Client {
  std::string get(const std::string& url) {
    return tick(source, [&](Script& self) { self.emit(self.fetch({.url = url}).body_raw); }).events.at(0).event.str();
  }

  rn::Runner<Script> source;
  rn::FakeApi& api = source.sandbox().api;
};

TEST_CASE_METHOD(Client, "A route matches without the query, and its last reply repeats") {
  api.on("get", "https://api.example/a?ignored").reply({.body = "1"}).reply({.body = "2"});
  CHECK(get("https://api.example/a?q=x%20y") == "1");
  CHECK(get("https://api.example/a") == "2");
  CHECK(get("https://api.example/a") == "2");
  CHECK(api.requests().size() == 3);
  CHECK(api.requests().at(0).query.get("q") == "x y");
}

TEST_CASE_METHOD(Client, "A later route replaces an earlier one, and a handler sees the request") {
  api.on("GET", "https://api.example/a").reply({.body = "old"});
  api.on("GET", "https://api.example/a").handle([](const rn::Request& request) {
    return rn::Response{.body = request.query.get("echo").value_or("")};
  });
  CHECK(get("https://api.example/a?echo=new") == "new");
}

TEST_CASE_METHOD(Client, "A route of stars takes any request, and the list of requests can be cleared") {
  api.on("*", "*").reply({.body = "any"});
  api.on("GET", "https://api.example/a").reply({.body = "own"});
  CHECK(get("https://api.example/a") == "own");
  api.clear_requests();
  CHECK(get("https://other.example/b") == "any");
  CHECK(api.requests().size() == 1);
}

TEST_CASE_METHOD(Client, "A request with no route throws, and is not retried") {
  api.on("POST", "https://api.example/a").reply({});
  CHECK_THROWS_WITH(get("https://api.example/a"), says("GET https://api.example/a") && says("no route"));
  CHECK(api.requests().size() == 1);
}

TEST_CASE_METHOD(Client, "A reply's latency passes on the sandbox's clock") {
  api.on("GET", "https://api.example/a").reply({}, 45s);
  get("https://api.example/a");
  CHECK(source.sandbox().now() == at("2027-01-01T00:00:45Z"));
}

}  // namespace tests::fake_api
