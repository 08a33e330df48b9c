// error: runnel: a Secret cannot be stored, emitted or returned. To send it to its API, call reveal().

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Source<> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::HttpInterface http{this, "http"};
  rn::Prop<rn::Secret> token{this, "token"};

  void run(const rn::HttpEvent& /*event*/) { emit(*token); }
};

void add_to(rn::Project& project) { project.source<Mistake>("mistake"); }
