// error: runnel: this type cannot be a Prop.

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Point {
  int x = 0;
  int y = 0;
};

struct Mistake : rn::Action<int> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::Prop<Point> origin{this, "origin"};

  int run(rn::Step& /*step*/) override { return origin->x; }
};

void add_to(rn::Project& project) { project.action<Mistake>("mistake"); }
