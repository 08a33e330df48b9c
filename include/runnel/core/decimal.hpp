#pragma once

#include <algorithm>
#include <compare>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runnel/core/strings.hpp"

namespace runnel::detail {

/// A number exactly as written, whatever its length: 0.`digits` × 10^`exponent`, with no zero at either end of
/// `digits`.
class Decimal {
 public:
  /// Takes JSON numbers, and leading zeros too.
  static std::optional<Decimal> parse(std::string_view text) {
    Decimal number;
    number.negative_ = text.starts_with('-');
    if (number.negative_) text.remove_prefix(1);
    const auto mark = text.find_first_of("eE");
    const auto [whole, fraction] = split_once(text.substr(0, mark), '.');
    number.digits_ = cat(whole, fraction);
    const auto power = mark == text.npos ? 0 : parse_power(text.substr(mark + 1));
    if (whole.empty() || !all_digits(number.digits_) || !power) return std::nullopt;

    const auto leading_zeros = number.digits_.find_first_not_of('0');
    if (leading_zeros == std::string::npos) return Decimal{};
    number.exponent_ = *power + std::ssize(whole) - static_cast<std::int64_t>(leading_zeros);
    number.digits_.erase(number.digits_.find_last_not_of('0') + 1).erase(0, leading_zeros);
    return number;
  }

  [[nodiscard]] bool is_zero() const { return digits_.empty(); }

  /// Empty unless the number is whole and fits.
  template <std::integral Integer>
  [[nodiscard]] std::optional<Integer> to_integer() const {
    constexpr std::int64_t most_digits = 20;
    if (is_zero()) return Integer{};
    if (exponent_ < std::ssize(digits_) || exponent_ > most_digits) return std::nullopt;
    const std::string zeros(static_cast<std::size_t>(exponent_) - digits_.size(), '0');
    return parse_integer<Integer>(cat(negative_ ? "-" : "", digits_, zeros));
  }

  bool operator==(const Decimal&) const = default;

  std::strong_ordering operator<=>(const Decimal& other) const {
    if (sign() != other.sign()) return sign() <=> other.sign();
    const auto& left = negative_ ? other : *this;
    const auto& right = negative_ ? *this : other;
    return left.exponent_ != right.exponent_ ? left.exponent_ <=> right.exponent_ : left.digits_ <=> right.digits_;
  }

 private:
  static bool all_digits(std::string_view text) { return std::all_of(text.begin(), text.end(), is_digit); }

  static std::optional<std::int64_t> parse_power(std::string_view text) {
    constexpr std::int64_t beyond_any_text = std::int64_t{1} << 60;
    const bool negative = text.starts_with('-');
    if (negative || text.starts_with('+')) text.remove_prefix(1);
    if (text.empty() || !all_digits(text)) return std::nullopt;
    const auto power = std::min(parse_integer<std::int64_t>(text).value_or(beyond_any_text), beyond_any_text);
    return negative ? -power : power;
  }

  [[nodiscard]] int sign() const { return negative_ ? -1 : static_cast<int>(!is_zero()); }

  bool negative_ = false;
  std::int64_t exponent_ = 0;
  std::string digits_;
};

}  // namespace runnel::detail
