// error: runnel: a hook takes nothing and is not const.

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Source<> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::HttpInterface http{this, "http"};

  void activate() const { log("this would never be called"); }
  void run(const rn::HttpEvent& event) { emit(event.body); }
};

void add_to(rn::Project& project) { project.source<Mistake>("mistake"); }
