#pragma once

// Components whose `run` is a lambda of the test, so that each case stands next to what it expects.

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "support/test.hpp"

namespace tests {

/// Runs the script that was given last. Its timer is too slow to fire by itself.
struct Script : rn::Source<> {
  static constexpr rn::Meta meta{.key = "script"};
  static inline std::function<void(Script&)> code;

  rn::Timer timer{this, "timer", {.interval = std::chrono::years(50)}};
  rn::HttpInterface http{this, "http", {.custom_response = true}};
  rn::DatabaseService db{this, "db"};
  rn::DataStore store{this, "store"};
  rn::Prop<rn::Secret> key{this, "key", {.default_value = "s3cr3t /+\"é"}};
  rn::HttpEvent event;

  void run(const rn::TimerEvent& /*tick*/) { code(*this); }
  void run(const rn::HttpEvent& request) {
    event = request;
    code(*this);
  }
};

struct ScriptedAction : rn::Action<> {
  static constexpr rn::Meta meta{.key = "scripted-action"};
  static inline std::function<rn::Value(ScriptedAction&, rn::Step&)> code;

  rn::DataStore store{this, "store"};
  rn::Prop<rn::Secret> key{this, "key", {.default_value = "hunter2"}};

  rn::Value run(rn::Step& step) override { return code(*this, step); }
};

template <class C>
rn::Outcome tick(rn::Runner<C>& runner, std::function<void(Script&)> code) {
  Script::code = std::move(code);
  return runner.tick();
}

template <class C>
rn::Outcome serve(rn::Runner<C>& runner, rn::Request request, std::function<void(Script&)> code) {
  Script::code = std::move(code);
  return runner.request(std::move(request));
}

inline rn::Outcome act(rn::Runner<ScriptedAction>& runner, decltype(ScriptedAction::code) code,
                       const rn::ActionInput& input = {}) {
  ScriptedAction::code = std::move(code);
  return runner.run(input);
}

/// What a script throws in order to fail.
struct Boom : std::runtime_error {
  Boom() : std::runtime_error("boom") {}
};

/// The events' ids, as in `"1 2 3"`.
inline std::string ids_of(const std::vector<rn::Event>& events) {
  std::string ids;
  for (const auto& event : events) ids += (ids.empty() ? "" : " ") + event.id;
  return ids;
}

inline rn::Value parse(std::string_view text) { return rn::Value::parse(text); }

}  // namespace tests
