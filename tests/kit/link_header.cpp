#include "support/test.hpp"

#include <array>
#include <random>

#include "support/link_properties.hpp"

namespace tests::link_header {

TEST_CASE("a Link header may have commas and semicolons in its targets and in quotes") {
  const auto links =
      rn::parse_link_header(R"(</a?ids=1,2;3>; title="x, \"y\"; rel=next"; rel=prev ,</b>;REL="last Next")");

  REQUIRE(links.size() == 2);
  CHECK(links[0].target == "/a?ids=1,2;3");
  CHECK(links[0].parameters.get("title") == R"(x, "y"; rel=next)");
  CHECK(links[0].is("prev"));
  CHECK_FALSE(links[0].is("next"));
  CHECK(links[1].is("next"));
  CHECK(links[1].is("last"));
}

TEST_CASE("only the first rel of a link counts, and only as a whole word") {
  CHECK_FALSE(rn::parse_link_header("</a>; rel=prev; rel=next").at(0).is("next"));
  CHECK_FALSE(rn::parse_link_header("</a>; rel=next-archive").at(0).is("next"));
}

TEST_CASE("what is not a link is passed over") {
  const auto links = rn::parse_link_header(", junk; rel=next, </b>; rel=next,, <unclosed");
  REQUIRE(links.size() == 1);
  CHECK(links[0].target == "/b");
}

TEST_CASE("the Link header parser keeps its properties on random input") {
  constexpr std::array pieces{"<",  ">",    ",", ";",    "\"",     "\\",     "=",       " ",
                              "\t", "\xFF", "a", "next", "; rel=", ", </p>", "=\"a,b\""};
  std::mt19937 random(8288);
  std::size_t links = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes;
    for (auto length = random() % 24; length > 0; --length) bytes += pieces.at(random() % pieces.size());
    INFO(bytes);
    REQUIRE_NOTHROW(check_link_properties(bytes));
    links += rn::parse_link_header(bytes).size();
  }
  CHECK(links > 1000);
}

}  // namespace tests::link_header
