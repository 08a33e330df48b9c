#pragma once

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <string>

#include "runnel/services/zones.hpp"

namespace runnel {
namespace detail {

class CctzZone final : public Zone {
 public:
  explicit CctzZone(cctz::time_zone zone) : zone_(zone) {}

  [[nodiscard]] LocalMinute to_local(Time time) const override {
    return LocalMinute(std::chrono::minutes(cctz::civil_minute(zone_.lookup(time).cs) - cctz::civil_minute()));
  }

  [[nodiscard]] Moments to_utc(LocalMinute local) const override {
    const auto found = zone_.lookup(cctz::civil_minute() + local.time_since_epoch().count());
    if (found.kind == cctz::time_zone::civil_lookup::SKIPPED) return {found.trans, found.trans, true};
    return {found.pre, found.post};
  }

 private:
  cctz::time_zone zone_;
};

}  // namespace detail

/// The zones of the system's tz database.
inline Zones system_zones() {
  return [](const std::string& name) -> std::shared_ptr<const Zone> {
    // cctz would open any path that it is given.
    const auto allowed = [](char c) {
      return detail::is_alphanumeric(c) || c == '/' || c == '_' || c == '-' || c == '+';
    };
    const bool is_name = !name.empty() && name[0] != '/' && std::all_of(name.begin(), name.end(), allowed);
    cctz::time_zone zone;
    return is_name && cctz::load_time_zone(name, &zone) ? std::make_shared<const detail::CctzZone>(zone) : nullptr;
  };
}

}  // namespace runnel
