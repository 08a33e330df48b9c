// error: runnel: a Prop is used here in place of its value. Read it with a *

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Source<> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::HttpInterface http{this, "http"};
  rn::DatabaseService db{this, "db"};
  rn::Prop<std::vector<int>> sizes{this, "sizes"};

  // The error comes once for each type of prop, so each of these must lead to it and to no other.
  void run(const rn::HttpEvent& event) {
    emit(sizes);
    emit({{"sizes", sizes}}, {.summary = sizes});
    db.set("sizes", sizes);
    log("sizes: ", sizes);
    if (event.body == sizes) http.respond({.body = sizes});
  }
};

void add_to(rn::Project& project) { project.source<Mistake>("mistake"); }
