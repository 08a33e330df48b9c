// error: runnel: only a source has a Timer. To run an action on a schedule, put it in a workflow

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Action<> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::Timer timer{this, "timer", {.cron = "@daily"}};

  rn::Value run(rn::Step& /*step*/) override { return {}; }
};

void add_to(rn::Project& project) { project.action<Mistake>("mistake"); }
