#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/engine/deadline.hpp"
#include "runnel/engine/keys.hpp"
#include "runnel/engine/props.hpp"
#include "runnel/engine/secrets.hpp"
#include "runnel/engine/timetable.hpp"
#include "runnel/engine/world.hpp"

namespace runnel::detail {

/// A named, configured source or action, and the base of `WorkflowDeployment`. It does not change once it runs.
///
/// The engine reaches a workflow's code only through the virtual calls here, so a program that deploys no workflow
/// compiles none of it.
class Deployment : public Definition {
 public:
  /// `overrides` win over the props in the code. Adds each fault to `problems`; with any, it must not run.
  Deployment(const Definition& definition, const Settings& overrides, const World& world,
             std::vector<std::string>& problems)
      : Deployment(definition, overrides) {
    const auto prototype = type.create();
    configuration = PropList(*prototype).configure(settings, world.environment, problems);
    if (configuration.endpoint && type.on_request == nullptr)
      problems.emplace_back("it has an HttpInterface, so it needs a run(const HttpEvent&)");
    if (configuration.schedule && type.on_tick == nullptr)
      problems.emplace_back("it has a Timer, so it needs a run(const TimerEvent&)");
    finish_configuring(problems);
  }

  Deployment(const Deployment&) = delete;
  Deployment& operator=(const Deployment&) = delete;
  virtual ~Deployment() = default;

  /// Runs what is due of a workflow's queue, and says when to come back. See `Worker`.
  virtual std::optional<Time> work(World& /*world*/, const std::function<bool()>& /*keep_going*/,
                                   const std::function<void()>& /*claimed*/) const {
    return std::nullopt;
  }

  /// What a workflow's steps have answered to the request that started `run_id`, once they have.
  virtual std::optional<Response> reply(World& /*world*/, std::string_view /*run_id*/) const { return std::nullopt; }

  /// Answers a request to a link of a workflow's paused run. Empty if this is no workflow.
  virtual std::optional<Response> serve_link(World& /*world*/, const std::string& /*run_id*/,
                                             const std::string& /*token*/, RawRequest&& /*request*/) const {
    return std::nullopt;
  }

  [[nodiscard]] Keys keys() const { return {name}; }

  /// How long a request to it may take.
  [[nodiscard]] TimeLimit request_limit() const {
    if (workflow) return {bounded(workflow->options().timeout.value_or(request_timeout)), "WorkflowOptions::timeout"};
    return {bounded(type.meta.timeout.value_or(request_timeout))};
  }
  [[nodiscard]] TimeLimit other_limit() const { return {type.meta.timeout.value_or(other_timeout)}; }

  /// Works out `identity` and `fingerprint`, which wait for the port to be known.
  void locate(const Address& address) {
    identity = envelope({{"version", type.meta.version},
                         {"props", object(configuration.public_values)},
                         {"url", configuration.endpoint && !workflow ? Value(address.identity) : Value()}});
    std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, because it must be the same in every build.
    for (const char c : json::parse(text_of(identity)).dump())
      hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    fingerprint = std::to_string(hash % 10'000'000'000'000);
  }

  Settings settings;
  Configuration configuration;  ///< Of a workflow: its triggers, and the secrets and public props of its steps.
  Secrets secrets;
  std::optional<Timetable> timetable;
  Value identity;           ///< When this changes, hooks run. It holds no secret.
  std::string fingerprint;  ///< Its hash, for telling quickly whether another host has deployed something else.

 protected:
  Deployment(const Definition& definition, const Settings& overrides)
      : Definition(definition), settings(definition.props) {
    settings.add(overrides);
  }

  /// Works out what follows from `configuration`, and masks its secrets in `problems`.
  void finish_configuring(std::vector<std::string>& problems) {
    secrets = Secrets(configuration.secrets);
    try {
      if (configuration.schedule) timetable.emplace(*configuration.schedule);
    } catch (const ConfigurationError& error) {
      problems.emplace_back(error.what());
    }
    for (auto& problem : problems) problem = secrets.mask(problem);
  }
};

}  // namespace runnel::detail
