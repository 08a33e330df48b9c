#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <runnel/runner.hpp>

#include "hello.hpp"

TEST_CASE("Hello greets by name, and counts its calls") {
  rn::Runner<Hello> hello({{"greeting", "Hi"}});

  hello.request({.method = "GET"});
  const auto outcome = hello.request({.method = "POST", .body = {{"name", "Ada"}}});

  CHECK(outcome.response->body.json()["message"] == "Hi, Ada!");
  CHECK(outcome.events.at(0).summary == "Greeted Ada");
  CHECK(hello.db().get("count") == 2);
}
