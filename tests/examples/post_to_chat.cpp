#include "support/test.hpp"

#include "post_to_chat.hpp"

namespace tests::post_to_chat {

constexpr auto hook = "https://chat.example/hooks/T0/s3cr3t-path";

TEST_CASE("post-to-chat posts its text as JSON to the URL in CHAT_WEBHOOK_URL") {
  rn::Sandbox sandbox({.environment = {{{"CHAT_WEBHOOK_URL", hook}}}});
  sandbox.api.on("POST", hook).reply({.body = "ok"});

  const auto outcome = rn::Runner<examples::PostToChat>(sandbox, {{"text", "Say \"hi\""}}).run();

  CHECK(outcome.result == "ok");
  REQUIRE(sandbox.api.requests().size() == 1);
  CHECK(sandbox.api.requests()[0].body.bytes() == R"({"text":"Say \"hi\""})");
  CHECK(sandbox.api.requests()[0].headers.get("content-type") == "application/json");
}

TEST_CASE("post-to-chat keeps the webhook's URL out of a failure") {
  rn::Sandbox sandbox;
  sandbox.api.on("POST", hook).reply({.status = 404});
  rn::Runner<examples::PostToChat> chat(sandbox, {{"webhookUrl", hook}, {"text", "hello"}});

  CHECK_THROWS_WITH(chat.run(), says("404") && !says("s3cr3t-path"));
}

}  // namespace tests::post_to_chat
