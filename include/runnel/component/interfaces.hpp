#pragma once

// The props that make a source run: a timer and an HTTP endpoint.

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "runnel/component/source.hpp"

namespace runnel {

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
  [[nodiscard]] detail::Declaration declaration() const override {
    return {.kind = detail::Declaration::Kind::timer, .type = "$.interface.timer", .schedule = &declared_};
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
  [[nodiscard]] detail::Declaration declaration() const override {
    return {.kind = detail::Declaration::Kind::http, .type = "$.interface.http", .http = &options_};
  }

  HttpOptions options_;
};

}  // namespace runnel
