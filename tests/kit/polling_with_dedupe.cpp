#include "support/test.hpp"

#include <vector>

#include <runnel/kit/pages.hpp>

// Sources that keep no cursor, and leave the repeats to dedupe.
namespace tests::polling_with_dedupe {

constexpr auto list = "https://api.example/items";

template <rn::Dedupe strategy>
struct Everything : rn::Source<> {
  static constexpr rn::Meta meta{.key = "everything", .version = "1.0.0", .dedupe = strategy};
  rn::Timer timer{this, "timer", {.interval = 5min}};

  void run(const rn::TimerEvent& /*tick*/) {
    for (const auto& page : rn::pages(*this, {.url = list}, rn::by_link_header())) {
      for (const auto& id : page.json()) emit(id, {.id = id});
    }
  }
};

TEST_CASE("unique dedupe passes the same 130 ids once") {
  std::vector<int> ids;
  while (ids.size() < 130) ids.push_back(static_cast<int>(ids.size()));
  rn::Runner<Everything<rn::Dedupe::unique>> source;
  source.sandbox().api.on("GET", list).reply({.body = ids});

  CHECK(source.tick().events.size() == 130);
  CHECK(source.tick().events.empty());
}

TEST_CASE("a polled item with no id is an error that names the component") {
  rn::Runner<Everything<rn::Dedupe::unique>> source;
  source.sandbox().api.on("GET", list).reply({.body = rn::array(nullptr)});
  CHECK_THROWS_WITH(source.tick(), says("everything") && says("needs an id"));
}

TEST_CASE("with greatest dedupe, the poll after a failed second page emits only that page") {
  const rn::Response first{.headers = {{"Link", "<?page=2>; rel=next"}}, .body = rn::array(4, 3)};
  rn::Runner<Everything<rn::Dedupe::greatest>> source;
  source.sandbox()
      .api.on("GET", list)
      .reply(first)
      .reply({.status = 500})
      .reply(first)
      .reply({.body = rn::array(2, 1)});

  CHECK_THROWS_AS(source.tick(), rn::HttpError);
  CHECK(source.tick().events.size() == 2);

  std::string order;
  for (const auto& event : source.events()) order += event.id;
  CHECK(order == "4321");
}

}  // namespace tests::polling_with_dedupe
