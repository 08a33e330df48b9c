#pragma once

// From a component's props and the values given for them to what its runs use.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runnel/component/component.hpp"
#include "runnel/component/prop_spec.hpp"

namespace runnel {

/// Either an `interval`, or a `cron` expression with its `timezone`.
struct Schedule {
  Duration interval{};
  std::string cron{};
  std::string timezone = "UTC";
};

struct HttpOptions {
  bool custom_response = false;  ///< Lets the run call `respond`.
  bool parse_body = true;        ///< If false, `body` is absent and no body is refused as broken.
  std::string token_env{};       ///< A variable that holds a bearer token, which each request must then carry.
};

namespace detail {

struct Endpoint {
  HttpOptions options;
  std::string token;  ///< Empty if anyone may call.
};

struct NamedSecret {
  std::string name;
  std::string text;
};

struct Configuration {
  std::vector<std::shared_ptr<const void>> values;  ///< One for each prop; null if it has none.
  std::vector<Member> public_values;                ///< What may be stored and shown: no secret is among them.
  std::vector<NamedSecret> secrets;
  std::vector<std::string> stores;  ///< In name order, which is the order in which they are taken.
  std::optional<Schedule> schedule;
  std::optional<Endpoint> endpoint;

  [[nodiscard]] bool meets(const Condition& condition) const {
    const auto is_it = [&](const Member& member) {
      return member.key == condition.prop && condition.is.allows(member.value);
    };
    return std::any_of(public_values.begin(), public_values.end(), is_it);
  }

  void add_store(std::string name) {
    if (name.empty() || name.find('/') != name.npos)
      throw ConfigurationError("a data store's name must be text without a /");
    const auto place = std::lower_bound(stores.begin(), stores.end(), name);
    if (place == stores.end() || *place != name) stores.insert(place, std::move(name));
  }
};

inline bool has(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

inline PropList::PropList(const Component& component) {
  for (auto* prop = component.last_prop_; prop != nullptr; prop = prop->previous_) props_.push_back(prop);
  std::reverse(props_.begin(), props_.end());
}

inline std::vector<std::string> PropList::names() const {
  std::vector<std::string> names;
  names.reserve(props_.size());
  for (const auto* prop : props_) names.push_back(prop->name());
  return names;
}

inline Configuration PropList::configure(const Settings& settings, const Environment& environment,
                                         std::vector<std::string>& problems,
                                         const std::vector<std::string>& deferred) const {
  const auto known = names();
  const auto given = settings.flattened_for(known);
  Configuration configuration;
  std::vector<std::string> earlier;
  for (const auto* prop : props_) {
    auto& value = configuration.values.emplace_back();
    const auto* setting = given.find(prop->name());
    const auto* condition = prop->condition();
    try {
      if (has(earlier, prop->name())) throw ConfigurationError("is declared twice");
      if (condition != nullptr && !has(earlier, condition->prop)) {
        throw ConfigurationError(cat("depends on \"", condition->prop, "\", which is not declared before it"));
      }
      earlier.push_back(prop->name());
      if (has(deferred, prop->name()) || (condition != nullptr && has(deferred, condition->prop))) continue;
      if (condition == nullptr || configuration.meets(*condition)) {
        value = prop->resolve(setting, environment, configuration);
      } else if (setting != nullptr && setting->value.has_value()) {
        throw ConfigurationError(cat("applies only when \"", condition->prop, "\" is ", condition->is.listed()));
      } else {
        value = prop->empty_value();
      }
    } catch (const std::exception& error) {
      problems.push_back(cat("prop \"", prop->name(), "\": ", error.what()));
    }
  }
  for (const auto& setting : given) {
    if (has(known, setting.name)) continue;
    problems.push_back(cat("prop \"", printable(setting.name), "\": there is no such prop; ",
                           known.empty() ? "it takes none" : "the props are " + join(known, ", ")));
  }
  return configuration;
}

inline Value PropList::describe(const Configuration& configuration) const {
  std::vector<Value> described;
  for (const auto* prop : props_) {
    auto attributes = prop->describe();
    attributes.emplace(attributes.begin(), "name", prop->name());
    const auto depends_on_it = [&](const PropBase* other) {
      return other->condition() && other->condition()->prop == prop->name();
    };
    if (std::any_of(props_.begin(), props_.end(), depends_on_it)) attributes.emplace_back("reloadProps", true);
    if (const auto* condition = prop->condition()) {
      attributes.emplace_back("when", Value{{"prop", condition->prop}, {"is", condition->is.describe()}});
      const bool already_hidden = object(attributes).contains("hidden");
      if (!already_hidden && !configuration.meets(*condition)) attributes.emplace_back("hidden", true);
    }
    described.push_back(object(attributes));
  }
  return described;
}

inline OptionPage PropList::options(std::string_view name, const OptionQuery& query) const {
  const auto prop = std::find_if(props_.begin(), props_.end(), [&](const PropBase* p) { return p->name() == name; });
  if (prop == props_.end())
    throw ConfigurationError(cat("there is no prop \"", printable(name), "\"; the props are ", join(names(), ", ")));
  OptionPage page;
  if (!(*prop)->load_options(query, page)) throw ConfigurationError(cat("the prop \"", name, "\" has no options"));
  return page;
}

inline void PropList::bind(Component& component, const Configuration& configuration, RunContext& context) {
  component.context_ = &context;
  auto value = configuration.values.rbegin();
  for (auto* prop = component.last_prop_; prop != nullptr && value != configuration.values.rend();
       prop = prop->previous_) {
    prop->value_ = (value++)->get();
  }
}

}  // namespace detail
}  // namespace runnel
