#pragma once

#include <functional>
#include <memory>
#include <string>

#include "runnel/core/cron.hpp"
#include "runnel/core/time.hpp"

namespace runnel {

/// A time zone. This base class is UTC.
class Zone {
 public:
  /// When a wall clock shows a given reading: usually once, and twice in the hour that is repeated.
  struct Moments {
    Time first;
    Time second;
    bool skipped = false;  ///< The clocks jumped over it. Both moments are that of the jump.
  };

  virtual ~Zone() = default;

  [[nodiscard]] virtual detail::LocalMinute to_local(Time time) const {
    return detail::LocalMinute(std::chrono::floor<std::chrono::minutes>(time.time_since_epoch()));
  }

  [[nodiscard]] virtual Moments to_utc(detail::LocalMinute local) const {
    return {Time(local.time_since_epoch()), Time(local.time_since_epoch())};
  }
};

/// Finds a zone by a name such as `Europe/Berlin`, or gives null. `system_zones()` in <runnel/zones.hpp> makes one.
using Zones = std::function<std::shared_ptr<const Zone>(const std::string& name)>;

}  // namespace runnel
