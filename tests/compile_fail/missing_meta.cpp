// error: runnel: a component needs a meta with a key

#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Source<> {
  rn::HttpInterface http{this, "http"};

  void run(const rn::HttpEvent& event) { emit(event.body); }
};

void add_to(rn::Project& project) { project.source<Mistake>("mistake"); }
