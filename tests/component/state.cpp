#include <string>
#include <vector>
#include "support/scripted.hpp"

namespace tests::state {

using Keys = std::vector<std::string>;

TEST_CASE("A db gives back what was set, within the run and after it") {
  rn::Runner<Script> source;
  tick(source, [](Script& self) {
    constexpr rn::Key<int> count{"count"};
    CHECK_FALSE(self.db.get(count).has_value());
    self.db.set(count, 1);
    self.db.set("nothing", nullptr);
    self.db.set("user", {{"id", 7}});
    CHECK(self.db.get(count) == 1);
  });
  const auto db = source.db();
  CHECK(db.get("user")["id"] == 7);
  CHECK(db.has("nothing"));
  CHECK_FALSE(db.get<int>("nothing").has_value());
  CHECK_THROWS_WITH(db.get<std::string>("count"), "count: expected a string, found a number");
}

TEST_CASE("keys lists by prefix, and sees the run's own writes and removals") {
  rn::Runner<Script> source;
  for (const char* key : {"a/1", "a/2", "a/3", "b", ""}) source.db().set(key, 1);
  tick(source, [](Script& self) {
    self.db.remove("a/1");
    self.db.set("a/3", rn::Value());
    self.db.set("a/0", 1);
    CHECK(self.db.keys("a/") == Keys{"a/0", "a/2"});
  });
  CHECK(source.db().keys() == Keys{"", "a/0", "a/2", "b"});
}

TEST_CASE("A key expires after its ttl, which a plain set keeps") {
  rn::Runner<Script> source;
  tick(source, [](Script& self) { self.db.set("k", 1, {.ttl = 10s}); });
  source.advance(9999ms);
  tick(source, [](Script& self) { self.db.set("k", 2); });
  CHECK(source.db().get("k") == 2);
  source.advance(1ms);
  CHECK_FALSE(source.db().has("k"));
  CHECK(source.db().keys().empty());

  source.db().set("k", 3);
  source.db().set("for ever", 1, {.ttl = rn::Duration::max()});
  source.advance(1000h);
  CHECK(source.db().keys() == Keys{"for ever", "k"});
}

TEST_CASE("set_ttl gives a key an expiry, or takes it away") {
  rn::Sandbox sandbox;
  const auto store = sandbox.store("s");
  store.set("brief", 1);
  store.set("lasting", 1, {.ttl = 1s});
  CHECK(store.set_ttl("brief", 1s));
  CHECK(store.set_ttl("lasting", std::nullopt));
  CHECK_FALSE(store.set_ttl("missing", 1s));
  sandbox.advance(1s);
  CHECK(store.keys() == Keys{"lasting"});
}

TEST_CASE("A db is private, and a data store is shared by its name") {
  rn::Sandbox sandbox;
  rn::Runner<Script> writer(sandbox);
  rn::Runner<Script> stranger(sandbox, {{"store", "store2"}});
  rn::Runner<ScriptedAction> reader(sandbox);
  tick(writer, [](Script& self) {
    self.db.set("k", "db");
    self.store.set("k", "store");
  });
  tick(stranger, [](Script& self) { CHECK_FALSE((self.db.has("k") || self.store.has("k"))); });
  CHECK(act(reader, [](auto& self, auto& /*step*/) { return self.store.get("k"); }).result == "store");
  CHECK_THROWS_WITH(rn::Runner<Script>({{"store", "a/b"}}), says("without a /"));
}

TEST_CASE("A data store iterates in key order, however large, and can be cleared") {
  const int count = GENERATE(0, 256, 600);
  rn::Runner<Script> source;
  tick(source, [&](Script& self) {
    for (int i = 0; i < count; ++i) self.store.set(std::to_string(1000 + i), i);
  });
  tick(source, [&](Script& self) {
    int seen = 0;
    for (const auto& [key, value] : self.store) seen += value == seen && key == std::to_string(1000 + seen) ? 1 : 0;
    CHECK(seen == count);
    self.store.clear();
  });
  CHECK(source.sandbox().store("store").keys().empty());
}

TEST_CASE("A value or event past the size limit is an error that names it") {
  rn::Sandbox sandbox({.limits = {.stored_value = 10}});
  rn::Runner<Script> source(sandbox);
  CHECK_THROWS_WITH(tick(source, [](Script& self) { self.db.set("big", "123456789"); }),
                    says("\"big\" takes 11 bytes"));
  CHECK_THROWS_WITH(tick(source, [](Script& self) { self.emit("123456789", {.id = 4}); }), says("event \"4\""));
  CHECK_THROWS_WITH(source.db().set("\xFF", 1), says("UTF-8"));
}

TEST_CASE("Data members are not state") {
  rn::Runner<Script> source;
  serve(source, {.method = "PUT"}, [](Script& self) { CHECK(self.event.method == "PUT"); });
  tick(source, [](Script& self) { CHECK(self.event.method.empty()); });
}

TEST_CASE("A typed key refuses a number that does not fit it") {
  constexpr rn::Key<int> number{"number"};
  const rn::Runner<Script> source;
  source.db().set(number, std::int64_t{7});
  CHECK_THROWS_WITH(source.db().set(number, std::int64_t{5'000'000'000}), says("number: expected a whole number"));
  CHECK_THROWS_AS(source.db().set(number, 1.9), rn::ValueError);
  CHECK(source.db().get(number) == 7);
}

TEST_CASE("A write from a test that is refused leaves the source free to run") {
  rn::Runner<Script> source;
  const auto db = source.db();
  CHECK_THROWS_AS(db.set("\xFF", 1), rn::ValueError);
  CHECK(tick(source, [](Script& self) { self.log(std::nan("")); }).logs.at(0) == "nan");
}

}  // namespace tests::state
