#pragma once

// The props that make a source run: a timer and an HTTP endpoint.

#include <chrono>
#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runnel/component/prop.hpp"
#include "runnel/component/source.hpp"
#include "runnel/core/cron.hpp"

namespace runnel {
namespace detail {

inline Value describe(const Schedule& schedule) {
  if (!schedule.cron.empty()) return {{"cron", schedule.cron}, {"timezone", schedule.timezone}};
  if (schedule.interval == Duration::zero()) return {};
  const auto milliseconds = schedule.interval.count();
  return {{"intervalSeconds",
           milliseconds % 1000 == 0 ? Value(milliseconds / 1000) : Value(static_cast<double>(milliseconds) / 1000)}};
}

/// What is `given`, or else `declared`. Throws unless that is a usable schedule.
inline Schedule read_schedule(const Setting* given, Schedule declared) {
  if (given != nullptr && given->value.has_value()) {
    constexpr double century_in_seconds = 3.2e9;
    const auto value = detached(read_setting(*given, "object"));
    check_members(value, {"intervalSeconds", "cron", "timezone"});
    const auto seconds = value["intervalSeconds"].value_or(0.0);
    if (std::abs(seconds) > century_in_seconds) throw ConfigurationError("intervalSeconds is longer than a century");
    if (value.contains("intervalSeconds") || value.contains("cron")) {
      declared.interval = std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
      declared.cron = value["cron"].value_or("");
    }
    declared.timezone = value["timezone"].value_or(declared.timezone);
  }
  if (declared.cron.empty() ? declared.interval <= Duration::zero() : declared.interval != Duration::zero()) {
    throw ConfigurationError(
        R"(needs either a positive interval, as {"intervalSeconds": 300}, or {"cron": "0 7 * * *"})");
  }
  if (!declared.cron.empty()) static_cast<void>(Cron(declared.cron));
  return declared;
}

/// Sets up `configuration.endpoint`. What is `given` may be `{"token": …}`.
inline void configure_endpoint(const std::string& name, const HttpOptions& options, const Setting* given,
                               const Environment& environment, Configuration& configuration) {
  if (configuration.endpoint) throw ConfigurationError("there can be only one HTTP endpoint");
  const auto value = given == nullptr ? Value() : detached(read_setting(*given, "object"));
  check_members(value, {"token"});
  auto token = value["token"];
  if (!token.has_value() && !options.token_env.empty()) {
    const auto variable = read_variable(options.token_env, environment);
    if (!variable) throw_required(options.token_env);
    token = variable->value;
  }
  std::vector<std::string> secrets;
  configuration.endpoint = {options, token.has_value() ? read_prop<Secret>(token, secrets).reveal() : ""};
  for (auto& secret : secrets) configuration.secrets.push_back({name, std::move(secret)});
}

}  // namespace detail

/// Runs a source on a schedule. Configure it as `{"intervalSeconds": n}` or `{"cron": "…", "timezone": "…"}`.
class Timer final : public detail::PropBase {
 public:
  template <class Owner>
  Timer(Owner* owner, std::string_view name, Schedule schedule = {})
      : PropBase(owner, name), declared_(std::move(schedule)) {
    static_assert(std::derived_from<Owner, detail::SourceBase>,
                  "runnel: only a source has a Timer. To run an action on a schedule, put it in a workflow that is "
                  ".on(every(...)) or .on(cron(...)).");
  }

 private:
  std::shared_ptr<const void> resolve(const detail::Setting* given, const Environment& /*environment*/,
                                      detail::Configuration& configuration) const override {
    if (configuration.schedule) throw ConfigurationError("a source can have only one Timer");
    configuration.schedule = detail::read_schedule(given, declared_);
    configuration.public_values.emplace_back(name(), detail::describe(*configuration.schedule));
    return nullptr;
  }
  [[nodiscard]] std::vector<Member> describe() const override {
    return {{"type", "$.interface.timer"}, {"default", detail::describe(declared_)}};
  }

  Schedule declared_;
};

/// Answers the request that is being handled, once the run has committed. It can be passed to helpers.
class HttpRespond {
 public:
  explicit HttpRespond(const detail::InRun& owner) : owner_(&owner) {}

  /// Throws on a second call, and without `custom_response`.
  void operator()(Response response) const { owner_->run_context().respond(std::move(response)); }

 private:
  const detail::InRun* owner_;
};

/// Gives a source an endpoint at `/NAME`. Configure it as `{"token": "…"}` to demand a bearer token.
class HttpInterface final : public detail::PropBase {
 public:
  template <class Owner>
  HttpInterface(Owner* owner, std::string_view name, HttpOptions options = {})
      : PropBase(owner, name), respond(*owner), options_(std::move(options)) {
    static_assert(
        std::derived_from<Owner, detail::SourceBase>,
        "runnel: only a source has an HttpInterface. To run an action on a request, put it in a workflow that "
        "is .on(webhook()).");
  }

  /// The public URL, with no slash at its end.
  [[nodiscard]] std::string endpoint() const { return run_context().endpoint(); }

  HttpRespond respond;

 private:
  std::shared_ptr<const void> resolve(const detail::Setting* given, const Environment& environment,
                                      detail::Configuration& configuration) const override {
    detail::configure_endpoint(name(), options_, given, environment, configuration);
    return nullptr;
  }
  [[nodiscard]] std::vector<Member> describe() const override {
    return {{"type", "$.interface.http"}, {"customResponse", options_.custom_response}};
  }

  HttpOptions options_;
};

}  // namespace runnel
