#include <iostream>

#include "support/host.hpp"
#include "support/shop.hpp"

namespace tests::browser {

TEST_CASE("The inspector works in Chromium", "[browser]") {
  if (run({"sh", "-c", "command -v chromium && command -v node && command -v curl"}).code != 0) {
    std::cout << "SKIPPED: it needs chromium, node and curl on the PATH\n";
    return;
  }
  const TestHost host(shop::project());
  const TempFolder profile;
  const auto script_path = std::string(RUNNEL_TESTS_DIR) + "/end_to_end/inspector.mjs";
  Process script({"node", script_path, host.host().url(), host.host().admin_url(), profile.path()},
                 {.input = host.host().admin_token().reveal()});
  CHECK(eventually([&] { return script.has_ended(); }, 150s));
  INFO(script.out() << script.err());
  CHECK(script.wait() == 0);
}

}  // namespace tests::browser
