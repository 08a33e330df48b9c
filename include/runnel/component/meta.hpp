#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runnel/core/time.hpp"

namespace runnel {

/// Which of a source's events are dropped as repeats. With any but `none`, each event needs an id.
enum class Dedupe : std::uint8_t {
  none,
  unique,    ///< Drops an id that was seen in the last 90 days.
  greatest,  ///< Passes only numbers above the greatest id of the runs that succeeded.
  last       ///< Passes what follows the last id of the commit before, or everything if that id is not there.
};

/// Hints for tools that choose actions. They change nothing in a run.
struct Annotations {
  std::optional<bool> destructive{};
  std::optional<bool> idempotent{};
  std::optional<bool> open_world{};
  std::optional<bool> read_only{};
};

/// Each component has one, as `static constexpr Meta meta{…}`.
struct Meta {
  std::string_view key{};
  std::string_view name{};
  std::string_view version{};  ///< A new one runs a source's `deactivate` and `activate`.
  std::string_view description{};
  Dedupe dedupe = Dedupe::none;
  std::optional<Duration> timeout{};  ///< Without one, 30 s for a request and 60 s otherwise.
  bool roll_back_on_error = false;    ///< A source that throws then keeps nothing since its last checkpoint.
  Annotations annotations{};
};

}  // namespace runnel
