#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "runnel/core/strings.hpp"

namespace runnel {

using Duration = std::chrono::milliseconds;

/// A moment. In JSON it is milliseconds since the epoch.
using Time = std::chrono::sys_time<Duration>;

/// Such as `2027-03-28T04:15:00.000Z`.
inline std::string iso8601(Time time) {
  using detail::zero_padded;
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return detail::cat(zero_padded(static_cast<int>(date.year()), 4), '-',
                     zero_padded(static_cast<unsigned>(date.month()), 2), '-',
                     zero_padded(static_cast<unsigned>(date.day()), 2), 'T', zero_padded(clock.hours().count(), 2), ':',
                     zero_padded(clock.minutes().count(), 2), ':', zero_padded(clock.seconds().count(), 2), '.',
                     zero_padded(clock.subseconds().count(), 3), 'Z');
}

namespace detail {

inline constexpr std::array<std::string_view, 12> month_names{"jan", "feb", "mar", "apr", "may", "jun",
                                                              "jul", "aug", "sep", "oct", "nov", "dec"};

/// A wait that is meant as for ever, such as `Duration::max()`, cut to one that any clock can add without overflow.
inline constexpr Duration bounded(Duration duration) { return std::min<Duration>(duration, std::chrono::years(100)); }

/// For messages, such as `30 s` or `250 ms`.
inline std::string describe(Duration duration) {
  return duration.count() % 1000 == 0 ? cat(duration.count() / 1000, " s") : cat(duration.count(), " ms");
}

/// The earlier of two moments, either of which may be never.
inline std::optional<Time> earliest(std::optional<Time> a, std::optional<Time> b) {
  return !b || (a && *a < *b) ? a : b;
}

/// `first`, doubled for each failure after the first, up to `longest`.
inline Duration backoff(Duration first, int failures, Duration longest) {
  for (; failures > 1 && first < longest; --failures) first *= 2;
  return std::min(first, longest);
}

/// Whether `text` has the shape of `pattern`, in which `0` stands for any digit and `?` for anything.
inline bool has_shape(std::string_view text, std::string_view pattern) {
  return std::equal(text.begin(), text.end(), pattern.begin(), pattern.end(),
                    [](char c, char wanted) { return wanted == '0' ? is_digit(c) : wanted == '?' || c == wanted; });
}

/// Reads `2027-03-28T06:15:00.5+02:00`. Digits past the millisecond are dropped.
inline std::optional<Time> parse_rfc3339(std::string_view text) {
  using namespace std::chrono;
  const auto number = [&](std::size_t at, std::size_t size) {
    return parse_integer<int>(text.substr(at, size)).value_or(0);
  };
  if (!has_shape(text.substr(0, 19), "0000-00-00?00:00:00") || (to_upper(text[10]) != 'T' && text[10] != ' '))
    return {};
  const auto date = year(number(0, 4)) / number(5, 2) / number(8, 2);
  if (!date.ok() || number(11, 2) > 23 || number(14, 2) > 59 || number(17, 2) > 60) return {};
  Time time = sys_days(date) + hours(number(11, 2)) + minutes(number(14, 2)) + seconds(number(17, 2));

  text.remove_prefix(19);
  if (text.size() > 1 && text[0] == '.' && is_digit(text[1])) {
    text.remove_prefix(1);
    for (int scale = 100; !text.empty() && is_digit(text[0]); scale /= 10, text.remove_prefix(1)) {
      time += Duration((text[0] - '0') * scale);
    }
  }
  if (text == "Z" || text == "z") return time;
  if (!has_shape(text, "?00:00") && !has_shape(text, "?0000")) return {};
  const auto offset = hours(number(1, 2)) + minutes(number(text.size() - 2, 2));
  if ((text[0] != '+' && text[0] != '-') || offset >= days(1) || number(text.size() - 2, 2) > 59) return {};
  return text[0] == '+' ? time - offset : time + offset;
}

/// Reads `Mon, 04 Jan 2027 10:00:45 GMT`.
inline std::optional<Time> parse_http_date(std::string_view text) {
  if (!has_shape(text, "???, 00 ??? 0000 00:00:00 ???")) return {};
  const auto month =
      std::find(month_names.begin(), month_names.end(), lower_case(text.substr(8, 3))) - month_names.begin();
  return parse_rfc3339(
      cat(text.substr(12, 4), '-', zero_padded(month + 1, 2), '-', text.substr(5, 2), 'T', text.substr(17, 8), 'Z'));
}

}  // namespace detail
}  // namespace runnel
