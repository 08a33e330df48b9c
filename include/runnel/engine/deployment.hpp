#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runnel/engine/keys.hpp"
#include "runnel/engine/plan.hpp"
#include "runnel/engine/secrets.hpp"
#include "runnel/engine/timetable.hpp"
#include "runnel/engine/world.hpp"

namespace runnel::detail {

/// A named, configured source, action or workflow. It does not change once it runs.
class Deployment : public Definition {
 public:
  /// `overrides` win over the props in the code. Adds each fault to `problems`; with any, it must not run.
  Deployment(const Definition& definition, const Settings& overrides, const World& world,
             std::vector<std::string>& problems)
      : Definition(definition), settings(definition.props) {
    settings.add(overrides);
    if (workflow) {
      configure_workflow(world, problems);
    } else {
      configure_component(world, problems);
    }
    secrets = Secrets(configuration.secrets);
    try {
      if (configuration.schedule) timetable.emplace(*configuration.schedule);
    } catch (const ConfigurationError& error) {
      problems.emplace_back(error.what());
    }
    for (auto& problem : problems) problem = secrets.mask(problem);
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
  std::optional<Plan> plan;
  Value identity;           ///< When this changes, hooks run. It holds no secret.
  std::string fingerprint;  ///< Its hash, for telling quickly whether another host has deployed something else.

 private:
  void configure_component(const World& world, std::vector<std::string>& problems) {
    const auto prototype = type.create();
    configuration = PropList(*prototype).configure(settings, world.environment, problems);
    if (configuration.endpoint && type.on_request == nullptr)
      problems.emplace_back("it has an HttpInterface, so it needs a run(const HttpEvent&)");
    if (configuration.schedule && type.on_tick == nullptr)
      problems.emplace_back("it has a Timer, so it needs a run(const TimerEvent&)");
  }

  void configure_workflow(const World& world, std::vector<std::string>& problems) {
    plan.emplace(*workflow, settings, world.environment, problems);
    try {
      configure_triggers(world);
    } catch (const Error& error) {
      problems.push_back(cat("its trigger: ", error.what()));
    }
    for (const auto& step : plan->steps()) {
      if (step.name.empty()) continue;
      const auto& fixed = step.fixed();
      configuration.public_values.emplace_back(step.name, array(step.action.meta.version, object(fixed.public_values)));
      for (const auto& [prop, text] : fixed.secrets) configuration.secrets.push_back({cat(step.name, '.', prop), text});
    }
    for (const auto& setting : settings) {
      const auto step = split_once(setting.name, '.').first;
      if (step != "trigger" && (step.empty() || !plan->position_of(step))) {
        problems.push_back(
            cat("prop \"", printable(setting.name), "\": there is no such step; name a workflow's props as STEP.PROP"));
      }
    }
  }

  /// The settings `trigger.http` and `trigger.timer` work as a source's props of those kinds do.
  void configure_triggers(const World& world) {
    const auto given = settings.under("trigger");
    std::set<std::pair<std::string, std::string>> channels;
    for (const auto& trigger : workflow->triggers()) {
      if (trigger.kind == Trigger::Kind::webhook) {
        configure_endpoint("trigger", trigger.http, given.find("http"), world.environment, configuration);
      } else if (trigger.kind == Trigger::Kind::schedule) {
        if (configuration.schedule) throw ConfigurationError("there can be only one schedule");
        configuration.schedule = read_schedule(given.find("timer"), trigger.schedule);
        configuration.public_values.emplace_back("trigger", describe(*configuration.schedule));
      } else if (trigger.kind == Trigger::Kind::events &&
                 !channels.emplace(trigger.deployment, trigger.channel).second) {
        throw ConfigurationError(cat("it names \"", printable(trigger.deployment), "\" twice, for the same channel"));
      }
    }
    for (const auto& setting : given) {
      if ((setting.name == "http" && configuration.endpoint) || (setting.name == "timer" && configuration.schedule))
        continue;
      throw ConfigurationError(
          cat("it has no prop \"", printable(setting.name), "\"; a webhook has http, and a schedule has timer"));
    }
  }
};

}  // namespace runnel::detail
