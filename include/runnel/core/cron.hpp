#pragma once

#include <array>
#include <bitset>
#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runnel/core/encoding.hpp"
#include "runnel/core/errors.hpp"
#include "runnel/core/time.hpp"

namespace runnel::detail {

/// A reading of a wall clock, in no particular zone.
using LocalMinute = std::chrono::local_time<std::chrono::minutes>;

/// A five-field cron expression, read as Debian's cron reads it.
class Cron {
 public:
  /// Throws a `ConfigurationError` that names the field at fault.
  explicit Cron(std::string_view expression) : expression_(printable(expression)) {
    auto text = expand_nickname(lower_case(trim(expression)));
    std::replace(text.begin(), text.end(), '\t', ' ');
    auto fields = split(text, ' ');
    std::erase(fields, "");
    if (fields.size() != 5) {
      fail(cat("it needs 5 fields (minute, hour, day of month, month, day of week), and has ", fields.size()));
    }
    minutes_ = parse_field(fields[0], {"minute", 0, 59, {}});
    hours_ = parse_field(fields[1], {"hour", 0, 23, {}});
    days_ = parse_field(fields[2], {"day of month", 1, 31, {}});
    months_ = parse_field(fields[3], {"month", 1, 12, month_names});
    weekdays_ = parse_field(fields[4], {"day of week", 0, 7, weekday_names});
    if (weekdays_[7]) weekdays_.set(0);
    wildcard_hour_ = fields[1].starts_with('*');
    either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');
    static_cast<void>(next_after(LocalMinute{}));
  }

  /// Whether the job keeps its pace, rather than its time of day, when the clocks change.
  [[nodiscard]] bool has_wildcard_hour() const { return wildcard_hour_; }

  [[nodiscard]] LocalMinute next_after(LocalMinute after) const {
    using namespace std::chrono;
    constexpr days rarest{366 * 40};  // 29 February on a given weekday
    const auto first_day = floor<days>(after);
    for (auto day = first_day; day < first_day + rarest; day += days(1)) {
      if (!matches(day)) continue;
      for (auto time = day == first_day ? after - day + minutes(1) : minutes(0); time < days(1); ++time) {
        const auto minute_of_day = static_cast<std::size_t>(time.count());
        if (hours_[minute_of_day / 60] && minutes_[minute_of_day % 60]) return day + time;
      }
    }
    fail("that day never comes");
  }

 private:
  using Set = std::bitset<60>;
  struct Field {
    std::string_view name;
    std::size_t lowest;
    std::size_t highest;
    std::span<const std::string_view> names;
  };
  static constexpr std::array<std::string_view, 7> weekday_names{"sun", "mon", "tue", "wed", "thu", "fri", "sat"};

  static std::string expand_nickname(std::string text) {
    if (text == "@yearly" || text == "@annually") return "0 0 1 1 *";
    if (text == "@monthly") return "0 0 1 * *";
    if (text == "@weekly") return "0 0 * * 0";
    if (text == "@daily" || text == "@midnight") return "0 0 * * *";
    if (text == "@hourly") return "0 * * * *";
    return text;
  }

  [[noreturn]] void fail(std::string_view why) const {
    throw ConfigurationError(cat("the cron expression \"", expression_, "\" is invalid: ", printable(why)));
  }

  [[nodiscard]] std::size_t parse_value(std::string_view text, const Field& field) const {
    const auto named = std::find(field.names.begin(), field.names.end(), text);
    if (named != field.names.end()) return field.lowest + static_cast<std::size_t>(named - field.names.begin());
    const auto number = parse_integer<std::size_t>(text);
    if (!number || *number < field.lowest || *number > field.highest) {
      fail(cat("the ", field.name, " must be from ", field.lowest, " to ", field.highest, ", not \"", text, '"'));
    }
    return *number;
  }

  [[nodiscard]] Set parse_field(std::string_view text, const Field& field) const {
    Set set;
    for (const auto item : split(text, ',')) {
      const auto [range, step_text] = split_once(item, '/');
      const auto [from, to] = split_once(range, '-');
      const bool has_step = range != item;
      const auto step = has_step ? parse_integer<std::size_t>(step_text).value_or(0) : 1;
      if (step == 0 || step > field.highest + 1) fail(cat("\"", item, "\" has no usable step for the ", field.name));
      const auto first = range == "*" ? field.lowest : parse_value(from, field);
      auto last = range == "*" || has_step ? field.highest : first;
      if (from != range) last = to == "sun" && first > 0 && field.highest == 7 ? 7 : parse_value(to, field);
      if (last < first) fail(cat("the ", field.name, " range \"", range, "\" runs backwards"));
      for (auto value = first; value <= last; value += step) set.set(value);
    }
    return set;
  }

  [[nodiscard]] bool matches(std::chrono::local_days day) const {
    const std::chrono::year_month_day date(day);
    const bool by_date = days_[static_cast<unsigned>(date.day())];
    const bool by_weekday = weekdays_[std::chrono::weekday(day).c_encoding()];
    return months_[static_cast<unsigned>(date.month())] &&
           (either_day_ ? by_date || by_weekday : by_date && by_weekday);
  }

  std::string expression_;
  Set minutes_, hours_, days_, months_, weekdays_;
  bool wildcard_hour_ = false;
  bool either_day_ = false;  ///< Both day fields are restricted, and then a day needs to match only one.
};

}  // namespace runnel::detail
