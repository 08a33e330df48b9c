// error: runnel: a Prop is used here in place of its value. Read it with a *

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Source<> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::HttpInterface http{this, "http"};
  rn::Prop<int> limit{this, "limit"};

  // The error comes once for each type of prop, so each of these must lead to it and to no other.
  void run(const rn::HttpEvent& event) {
    if (limit > 3) emit(limit + 1);
    emit(event.body["limit"].value_or(limit));
  }
};

void add_to(rn::Project& project) { project.source<Mistake>("mistake"); }
