// error: runnel: an Action<Result> needs a public Result run(runnel::Step&) override.

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Action<> {
  static constexpr rn::Meta meta{.key = "mistake"};
};

void add_to(rn::Project& project) { project.action<Mistake>("mistake"); }
