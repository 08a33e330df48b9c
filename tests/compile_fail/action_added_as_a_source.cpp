// error: runnel: this is an action, where a source is needed.

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Action<> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::Value run(rn::Step& /*step*/) override { return {}; }
};

void add_to(rn::Project& project) { project.source<Mistake>("mistake"); }
