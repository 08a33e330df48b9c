#pragma once

// What all components share: the calls that reach the run, and the list of props that their members join.

#include <algorithm>
#include <chrono>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runnel/component/settings.hpp"
#include "runnel/core/secret.hpp"
#include "runnel/services/run_context.hpp"

namespace runnel {

struct OptionQuery;
struct OptionPage;

namespace detail {

struct Configuration;
struct Condition;
class PropBase;

template <class T>
std::string log_text(const T& part) {
  if constexpr (is_secret<T>) {
    return std::string(masked);
  } else if constexpr (SystemTime<T>) {
    return iso8601(std::chrono::floor<Duration>(part));
  } else if constexpr (is_a<T, std::chrono::duration>) {
    return describe(std::chrono::ceil<Duration>(part));
  } else if constexpr (StringLike<T> || std::same_as<T, char> || std::same_as<T, Text>) {
    return Text(part).str();
  } else {
    return to_value(part).str();
  }
}

/// The calls that components, apps and steps have in common. They work only during a run or hook.
class InRun {
 public:
  InRun() = default;
  InRun(const InRun&) = delete;
  InRun& operator=(const InRun&) = delete;
  virtual ~InRun() = default;

  [[nodiscard]] Time now() const { return run_context().now(); }

  /// Throws `Timeout` at once if the wait would pass the deadline.
  template <class Rep, class Period>
  void sleep(std::chrono::duration<Rep, Period> duration) const {
    run_context().sleep(std::chrono::ceil<Duration>(duration));
  }

  /// Writes one line: the parts, with nothing between them, and with secrets masked.
  template <class... Parts>
  void log(const Parts&... parts) const {
    run_context().log(cat(log_text(parts)...));
  }

  /// Retries and follows redirects. Throws `HttpError` outside 2xx, and `NetworkError` if there is no reply.
  Reply fetch(const Request& request) const { return run_context().fetch(request); }

  /// Makes all that the run has done so far durable, and lets go of its data stores.
  void checkpoint() const { run_context().checkpoint(); }

  /// For Runnel's own use.
  [[nodiscard]] virtual RunContext& run_context() const = 0;
};

/// What a prop's `this` points to: a component, or an app within one.
class PropOwner : public InRun {
 protected:
  /// Adds `prop` to the component's list, and gives its full name.
  virtual std::string enlist(PropBase& prop, std::string_view name) = 0;

  friend class PropBase;
};

/// A member that is configured by name.
class PropBase {
 public:
  PropBase(const PropBase&) = delete;
  PropBase& operator=(const PropBase&) = delete;
  virtual ~PropBase() = default;

  [[nodiscard]] const std::string& name() const { return name_; }

 protected:
  PropBase(PropOwner* owner, std::string_view name) : owner_(owner), name_(owner->enlist(*this, name)) {}

  [[nodiscard]] RunContext& run_context() const { return owner_->run_context(); }

  /// What `resolve` gave.
  template <class T>
  [[nodiscard]] const T& resolved() const {
    if (value_ == nullptr) {
      throw ConfigurationError(
          cat("the prop \"", name_, "\" was read where it has no value: set it, and read it only in a run"));
    }
    return *static_cast<const T*>(value_);
  }

  static std::string enlist_in(PropOwner& owner, PropBase& prop, std::string_view name) {
    return owner.enlist(prop, name);
  }

 private:
  friend class PropList;

  /// Works out the prop's value once, for all runs, and notes in `configuration` what the engine needs to know of it.
  /// `given` is null if nobody gave one. Throws an `Error` that says what is wrong.
  virtual std::shared_ptr<const void> resolve(const Setting* given, const Environment& environment,
                                              Configuration& configuration) const = 0;
  /// Its attributes in `configurable_props`, after the name.
  [[nodiscard]] virtual std::vector<Member> describe() const = 0;
  /// What an optional prop reads as when it has no value. Null for any other prop.
  [[nodiscard]] virtual std::shared_ptr<const void> empty_value() const { return nullptr; }
  [[nodiscard]] virtual const Condition* condition() const { return nullptr; }
  /// False if the prop has no options.
  virtual bool load_options(const OptionQuery& /*query*/, OptionPage& /*page*/) const { return false; }

  PropOwner* owner_;
  PropBase* previous_ = nullptr;
  const void* value_ = nullptr;
  std::string name_;
};

class Component;

/// A component's props, in order of declaration, and the engine's way in to them.
class PropList {
 public:
  explicit PropList(const Component& component);

  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] bool is_optional(std::string_view name) const {
    return std::any_of(props_.begin(), props_.end(),
                       [&](const auto* prop) { return prop->name() == name && prop->empty_value(); });
  }
  /// Adds each fault to `problems`, one line a prop. A prop named in `deferred` gets its value later and is passed
  /// over.
  Configuration configure(const Settings& settings, const Environment& environment, std::vector<std::string>& problems,
                          const std::vector<std::string>& deferred = {}) const;
  [[nodiscard]] Value describe(const Configuration& configuration) const;
  [[nodiscard]] OptionPage options(std::string_view name, const OptionQuery& query) const;

  static void chain(PropBase*& last, PropBase& prop) { prop.previous_ = std::exchange(last, &prop); }
  /// Readies a new instance for a run. Both arguments must outlive it.
  static void bind(Component& component, const Configuration& configuration, RunContext& context);

 private:
  std::vector<PropBase*> props_;
};

/// The base of sources and actions. Each run gets a new instance, so data members are not state.
class Component : public PropOwner {
 public:
  [[nodiscard]] RunContext& run_context() const final {
    if (context_ == nullptr) throw Error("this call works only during a run or hook, not in a constructor");
    return *context_;
  }

 private:
  friend PropList;

  std::string enlist(PropBase& prop, std::string_view name) final {
    PropList::chain(last_prop_, prop);
    return std::string(name);
  }

  PropBase* last_prop_ = nullptr;
  RunContext* context_ = nullptr;
};

}  // namespace detail
}  // namespace runnel
