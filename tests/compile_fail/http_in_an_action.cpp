// error: runnel: only a source has an HttpInterface. To run an action on a request, put it in a workflow

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Action<> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::HttpInterface http{this, "http"};

  rn::Value run(rn::Step& /*step*/) override { return http.endpoint(); }
};

void add_to(rn::Project& project) { project.action<Mistake>("mistake"); }
