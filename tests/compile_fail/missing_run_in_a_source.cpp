// error: runnel: a source needs a public void run(const runnel::HttpEvent&)

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Source<> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::HttpInterface http{this, "http"};
};

void add_to(rn::Project& project) { project.source<Mistake>("mistake"); }
