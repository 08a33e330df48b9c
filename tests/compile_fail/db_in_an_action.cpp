// error: runnel: only a source has a DatabaseService. To remember something in an action, use a DataStore.

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Action<> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::DatabaseService db{this, "db"};

  rn::Value run(rn::Step& /*step*/) override { return db.get("price"); }
};

void add_to(rn::Project& project) { project.action<Mistake>("mistake"); }
