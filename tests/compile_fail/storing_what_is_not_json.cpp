// error: runnel: this type is not JSON. Give it a to_json

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Cursor {
  int page = 0;
};

struct Mistake : rn::Source<> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::HttpInterface http{this, "http"};
  rn::DatabaseService db{this, "db"};

  void run(const rn::HttpEvent& /*event*/) { db.set("cursor", Cursor{.page = 2}); }
};

void add_to(rn::Project& project) { project.source<Mistake>("mistake"); }
