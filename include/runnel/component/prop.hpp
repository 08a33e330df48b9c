#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "runnel/component/configuration.hpp"
#include "runnel/component/prop_types.hpp"

namespace runnel {
namespace detail {

/// What a variable holds, unless it is unset or empty. Windows line ends in an environment file are no part of it.
inline std::optional<Setting> read_variable(const std::string& name, const Environment& environment) {
  auto text = name.empty() ? std::string() : environment(name).value_or("");
  while (text.ends_with('\r') || text.ends_with('\n')) text.pop_back();
  if (text.empty()) return std::nullopt;
  return Setting{name, text, true};
}

[[noreturn]] inline void throw_required(const std::string& variable) {
  if (variable.empty()) throw ConfigurationError("is required, and has no value");
  throw ConfigurationError(cat("is required, and the environment variable ", variable, " is unset or empty"));
}

/// The part of a prop's spec that does not depend on its type, so that the code for it is compiled once.
struct PropRules {
  std::string type;
  std::string_view label;
  std::string_view description;
  Value default_value;
  Value min;
  Value max;
  const Options& options;
  bool optional;
  bool secret;
  bool remote_options;
  bool searchable;
  bool hidden;

  void check(const Value& value) const {
    for (const auto& item : type.ends_with("[]") ? value : array(value)) {
      if (min.exists() && item < min)
        throw ConfigurationError(cat("must be at least ", min.str(), ", not ", item.str()));
      if (max.exists() && item > max)
        throw ConfigurationError(cat("must be at most ", max.str(), ", not ", item.str()));
      if (!options.all().empty() && !options.allows(item)) throw ConfigurationError("must be " + options.listed());
    }
  }

  [[nodiscard]] std::vector<Member> describe() const {
    const auto text = [](std::string_view given) { return given.empty() ? Value() : Value(given); };
    const auto flag = [](bool set) { return set ? Value(true) : Value(); };
    return {{"type", type},
            {"label", text(label)},
            {"description", text(description)},
            {"optional", flag(optional || default_value.exists())},
            {"default", default_value},
            {"secret", flag(secret)},
            {"min", min},
            {"max", max},
            {"options", options.all().empty() ? Value() : options.describe()},
            {"remoteOptions", flag(remote_options)},
            {"useQuery", flag(searchable)},
            {"hidden", flag(hidden)}};
  }
};

}  // namespace detail

/// A component's input, checked before anything runs. Read it with `*prop` or `prop->`.
/// `Prop<std::optional<T>>` is optional; any other prop without a default is required.
template <class T>
class Prop final : public detail::PropBase {
  static constexpr bool supported = detail::is_prop_type<T>();
  using Required = detail::Required<T>;
  using Element = detail::Element<T>;

 public:
  Prop(detail::PropOwner* owner, std::string_view name, PropSpec<T> spec = {})
      : PropBase(owner, name), spec_(std::move(spec)) {
    // Here rather than in the class, where clang would follow it with a second, false error.
    static_assert(
        supported,
        "runnel: this type cannot be a Prop. Use std::string, an integer, double, bool, a std::vector of those, "
        "Value, Secret or Request, or give the type a from_json(const nlohmann::json&, T&).");
    // In an app, a condition names a prop of that app.
    if (!spec_.when.prop.empty()) spec_.when.prop.insert(0, this->name(), 0, this->name().size() - name.size());
  }

  const T& operator*() const { return resolved<T>(); }
  const T* operator->() const { return &resolved<T>(); }

 private:
  std::shared_ptr<const void> resolve(const detail::Setting* given, const Environment& environment,
                                      detail::Configuration& configuration) const override {
    if constexpr (supported) {
      if (given != nullptr && (given->value.has_value() || (std::same_as<T, Value> && given->value.exists()))) {
        return read(*given, configuration);
      }
      if (const auto variable = detail::read_variable(spec_.env, environment)) {
        try {
          return read(*variable, configuration);
        } catch (const Error& error) {
          throw ConfigurationError(detail::cat(error.what(), " (in the environment variable ", spec_.env, ')'));
        }
      }
      if (const auto& fallback = spec_.default_value.value) return use_default(*fallback, configuration);
      if constexpr (detail::is_a<T, std::optional>) {
        configuration.public_values.emplace_back(name(), std::same_as<Element, Secret> ? Value() : Value(nullptr));
        return empty_value();
      }
    }
    detail::throw_required(spec_.env);
  }

  std::shared_ptr<const void> read(const detail::Setting& setting, detail::Configuration& configuration) const {
    const auto checks = rules();
    const auto value = detail::detached(detail::read_setting(setting, checks.type));
    std::vector<std::string> secrets;
    auto result = std::make_shared<const T>(detail::read_prop<Required>(value, secrets));
    checks.check(value);
    if (secrets.empty()) {
      configuration.public_values.emplace_back(name(), value);
    } else if (value.is_object()) {  // Of a request that holds credentials, only where it goes is public.
      const auto url = value["url"].str();
      configuration.public_values.emplace_back(name() + " url",
                                               detail::cat(detail::origin_of(url), detail::UrlParts(url).path));
    }
    for (auto& secret : secrets) configuration.secrets.push_back({name(), std::move(secret)});
    return result;
  }

  std::shared_ptr<const void> use_default(const Required& fallback, detail::Configuration& configuration) const {
    if constexpr (std::same_as<Required, Secret>) {
      configuration.secrets.push_back({name(), fallback.reveal()});
    } else if constexpr (std::same_as<Required, std::vector<Secret>>) {
      for (const auto& secret : fallback) configuration.secrets.push_back({name(), secret.reveal()});
    } else if (const auto checks = rules(); checks.default_value.exists()) {
      checks.check(checks.default_value);
      configuration.public_values.emplace_back(name(), checks.default_value);
    }
    return std::make_shared<const T>(fallback);
  }

  [[nodiscard]] detail::PropRules rules() const {
    const auto shown = []<class U>(const std::optional<U>& value) {
      if constexpr (Json<U>) {
        if (value) return Value(*value);
      }
      return Value();
    };
    return {.type = detail::prop_type_name<Required>(),
            .label = spec_.label,
            .description = spec_.description,
            .default_value = shown(spec_.default_value.value),
            .min = shown(spec_.min),
            .max = shown(spec_.max),
            .options = spec_.options,
            .optional = detail::is_a<T, std::optional>,
            .secret = std::same_as<Element, Secret>,
            .remote_options = static_cast<bool>(spec_.load_options),
            .searchable = spec_.searchable,
            .hidden = spec_.hidden};
  }

  [[nodiscard]] std::vector<Member> describe() const override { return rules().describe(); }

  [[nodiscard]] std::shared_ptr<const void> empty_value() const override {
    if constexpr (detail::is_a<T, std::optional>) return std::make_shared<const T>();
    return nullptr;
  }
  [[nodiscard]] const detail::Condition* condition() const override {
    return spec_.when.prop.empty() ? nullptr : &spec_.when;
  }

  bool load_options(const OptionQuery& query, OptionPage& page) const override {
    page = spec_.load_options ? spec_.load_options(query) : OptionPage{.options = spec_.options.all()};
    return spec_.load_options || !page.options.empty();
  }

  PropSpec<T> spec_;
};

}  // namespace runnel
