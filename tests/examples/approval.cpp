#include "approval.hpp"

#include "support/test.hpp"

namespace tests::approval {

struct Asked {
  Asked() {
    rn::Project project;
    examples::add_approval(project);
    sandbox.deploy(project);
    sandbox.request({.method = "POST", .url = "/approval", .body = {{"refund", 40}}});
    links = sandbox.runs("approval").at(0)["steps"][0]["exports"];
  }

  rn::Sandbox sandbox;
  rn::Value links;
};

TEST_CASE_METHOD(Asked, "the approval example emits a request once someone confirms it") {
  sandbox.restart(48h);
  CHECK(sandbox.events("approval").empty());

  sandbox.request({.method = "POST", .url = links["approve"].str()});

  REQUIRE(sandbox.events("approval").size() == 1);
  CHECK(sandbox.events("approval")[0].event ==
        rn::Value{{"request", {{"refund", 40}}}, {"approved_at", sandbox.now()}});
}

TEST_CASE_METHOD(Asked, "the approval example drops a request that is declined or ignored") {
  SECTION("declined") { sandbox.request({.method = "POST", .url = links["decline"].str()}); }
  SECTION("ignored") { sandbox.advance(72h); }

  CHECK(sandbox.runs("approval").at(0)["status"] == "cancelled");
  CHECK(sandbox.events("approval").empty());
}

}  // namespace tests::approval
