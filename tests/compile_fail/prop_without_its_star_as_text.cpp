// error: runnel: a Prop is used here in place of its value. Read it with a *

#include <format>
#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Mistake : rn::Source<> {
  static constexpr rn::Meta meta{.key = "mistake"};

  rn::HttpInterface http{this, "http"};
  rn::Prop<std::string> greeting{this, "greeting"};

  // The error comes once for each type of prop, so each of these must lead to it and to no other.
  void run(const rn::HttpEvent& event) {
    fetch({.url = greeting});
    log(greeting + "!", "Oh, " + greeting, std::format("{}", greeting));
    if (greeting == "Hi") emit(event.body[greeting]);
  }
};

void add_to(rn::Project& project) { project.source<Mistake>("mistake"); }
