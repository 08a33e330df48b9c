#pragma once

#include <string>
#include <string_view>

#include "support/test.hpp"

namespace tests {

/// Emits the time at which each tick was due, and then takes `seconds` to finish.
struct Ticker : rn::Source<rn::Time> {
  static constexpr rn::Meta meta{.key = "ticker", .timeout = 1h};

  rn::Timer timer{this, "timer"};
  rn::Prop<int> seconds{this, "seconds", {.default_value = 0}};

  void run(const rn::TimerEvent& tick) {
    emit(tick.timestamp);
    sleep(std::chrono::seconds(*seconds));
  }
};

/// When the ticks so far were due, in UTC, as in `"03-28T04:15 03-29T04:15"`.
inline std::string ticks_of(const rn::Runner<Ticker>& ticker) {
  std::string ticks;
  for (const auto& event : ticker.events())
    ticks += (ticks.empty() ? "" : " ") + rn::iso8601(event.event.as<rn::Time>()).substr(5, 11);
  return ticks;
}

/// The ticks of a timer that is deployed at `start` and left for `span`.
inline std::string ticks_of(const rn::Value& timer, std::string_view start, rn::Duration span) {
  rn::Sandbox sandbox({.start = at(start)});
  rn::Runner<Ticker> ticker(sandbox, {{"timer", timer}});
  ticker.advance(span);
  return ticks_of(ticker);
}

}  // namespace tests
