#include "support/properties.hpp"
#include <random>
#include <string>
#include "support/test.hpp"

namespace tests::seeded_properties {

/// Gives `check` 400 strings of random bytes, the same ones each time.
void for_seeded_bytes(void (*check)(std::string_view), std::size_t longest) {
  std::mt19937 random(2027);
  for (int round = 0; round < 400; ++round) {
    std::string bytes(random() % longest, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    REQUIRE_NOTHROW(check(bytes));
  }
}

TEST_CASE("Value finds in any JSON what nlohmann/json finds") {
  for_seeded_bytes(properties::check_generated_json, 600);
  for_seeded_bytes(properties::check_json_text, 4);
}

TEST_CASE("Any string or double reads back from a Value, or is refused") {
  for_seeded_bytes(properties::check_scalars, 4);
  for_seeded_bytes(properties::check_scalars, 16);
}

TEST_CASE("Cron agrees with a walk through the calendar") { for_seeded_bytes(properties::check_cron, 120); }

TEST_CASE("Forms read back as they were written") { for_seeded_bytes(properties::check_form, 200); }

TEST_CASE("Multipart bodies read back, and damaged ones are decoded or refused") {
  for_seeded_bytes(properties::check_multipart, 200);
}

TEST_CASE("Any body is decoded or refused") { for_seeded_bytes(properties::check_any_body, 40); }

}  // namespace tests::seeded_properties
