#pragma once

// The one place where a component's struct is checked and its type erased. Nothing past it is a template.

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include "runnel/component/action.hpp"
#include "runnel/component/source.hpp"

namespace runnel::detail {

/// A call that the component does not have is null.
struct ComponentType {
  Meta meta{};
  std::unique_ptr<Component> (*create)() = nullptr;
  void (*on_request)(Component&, const HttpEvent&) = nullptr;
  void (*on_tick)(Component&, const TimerEvent&) = nullptr;
  Value (*on_step)(Component&, Step&) = nullptr;

  [[nodiscard]] bool is_action() const { return on_step != nullptr; }
};

/// What `code` returns, as a `Value`. Nothing gives an absent one.
template <class Code>
Value result_of(Code&& code) {
  if constexpr (std::is_void_v<std::invoke_result_t<Code>>) {
    std::forward<Code>(code)();
    return {};
  } else {
    return to_value(std::forward<Code>(code)());
  }
}

template <class C>
concept HasMeta = requires { typename std::integral_constant<bool, Meta(C::meta).key.empty()>; };

template <class C, class Event>
concept Runs = requires(C& component, const Event& event) { component.run(event); };

template <class C>
concept HooksOverride = (
                            !requires { &C::deploy; } || requires { static_cast<void (C::*)()>(&C::deploy); }) &&
                        (
                            !requires { &C::activate; } || requires { static_cast<void (C::*)()>(&C::activate); }) &&
                        (
                            !requires { &C::deactivate; } || requires { static_cast<void (C::*)()>(&C::deactivate); });

/// Gives one error, for the first mistake.
template <class C>
consteval bool check_component() {
  constexpr bool is_source = std::derived_from<C, SourceBase>;
  constexpr bool has_base = is_source || std::derived_from<C, ActionBase>;
  static_assert(has_base, "runnel: a component must derive publicly from Source<> or Action<>.");

  constexpr bool has_meta = [] {
    if constexpr (HasMeta<C>) return !C::meta.key.empty();
    return false;
  }();
  static_assert(!has_base || has_meta,
                "runnel: a component needs a meta with a key: static constexpr runnel::Meta meta{.key = \"my-key\"};");

  constexpr bool ready = has_base && has_meta;
  constexpr bool runs = is_source ? Runs<C, HttpEvent> || Runs<C, TimerEvent>
                                  : !std::is_abstract_v<C> && requires(C& action, Step& step) { action.run(step); };
  static_assert(!ready || !is_source || runs,
                "runnel: a source needs a public void run(const runnel::HttpEvent&), void run(const "
                "runnel::TimerEvent&), or both.");
  static_assert(!ready || is_source || runs,
                "runnel: an Action<Result> needs a public Result run(runnel::Step&) override.");

  constexpr bool hooks_fit = !is_source || HooksOverride<C>;
  static_assert(!ready || !runs || hooks_fit,
                "runnel: a hook takes nothing and is not const. Write it as: void activate() override");

  constexpr bool constructible = std::is_default_constructible_v<C>;
  static_assert(
      !ready || !runs || !hooks_fit || constructible,
      "runnel: a component needs a default constructor, because each run makes a new one. Pass values as props.");
  return ready && runs && hooks_fit && constructible;
}

template <class C>
ComponentType type_of() {
  ComponentType type;
  if constexpr (check_component<C>()) {
    type.meta = C::meta;
    type.create = [] { return std::unique_ptr<Component>(new C()); };  // Compiles no unique_ptr<C>.
    if constexpr (std::derived_from<C, ActionBase>) {
      type.on_step = [](Component& self, Step& step) {
        return result_of([&] { return static_cast<C&>(self).run(step); });
      };
    } else {
      if constexpr (Runs<C, HttpEvent>) {
        type.on_request = [](Component& self, const HttpEvent& event) { static_cast<C&>(self).run(event); };
      }
      if constexpr (Runs<C, TimerEvent>) {
        type.on_tick = [](Component& self, const TimerEvent& event) { static_cast<C&>(self).run(event); };
      }
    }
  }
  return type;
}

template <class C>
ComponentType action_type_of() {
  static_assert(!std::derived_from<C, SourceBase>,
                "runnel: this is a source, where an action is needed. Add it with project.source<C>(name).");
  return type_of<C>();
}

template <class C>
ComponentType source_type_of() {
  static_assert(!std::derived_from<C, ActionBase>,
                "runnel: this is an action, where a source is needed. Add it with project.action<C>(name).");
  return type_of<C>();
}

}  // namespace runnel::detail
