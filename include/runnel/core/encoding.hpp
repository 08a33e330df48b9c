#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runnel/core/strings.hpp"

namespace runnel {

inline constexpr std::string_view base64_alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

inline std::string to_base64(std::string_view bytes) {
  std::string out;
  out.reserve((bytes.size() + 2) / 3 * 4);
  std::uint32_t bits = 0;
  unsigned count = 0;
  for (const char byte : bytes) {
    bits = bits << 8U | static_cast<unsigned char>(byte);
    for (count += 8; count >= 6; count -= 6) out += base64_alphabet[bits >> (count - 6) & 63U];
  }
  if (count > 0) out += base64_alphabet[bits << (6 - count) & 63U];
  out.append((4 - out.size() % 4) % 4, '=');
  return out;
}

/// Empty if `text` is not base64. Padding is optional.
inline std::optional<std::string> from_base64(std::string_view text) {
  while (text.ends_with('=')) text.remove_suffix(1);
  std::string out;
  std::uint32_t bits = 0;
  unsigned count = 0;
  for (const char c : text) {
    const auto digit = base64_alphabet.find(c);
    if (digit == std::string_view::npos) return std::nullopt;
    bits = bits << 6U | static_cast<std::uint32_t>(digit);
    for (count += 6; count >= 8; count -= 8) out += static_cast<char>(bits >> (count - 8));
  }
  return out;
}

inline std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string out;
  for (const char byte : bytes) {
    out += digits[static_cast<unsigned char>(byte) / 16];
    out += digits[static_cast<unsigned char>(byte) % 16];
  }
  return out;
}

/// Makes `text` safe as one path segment or query value. The characters in `keep` stay as they are.
inline std::string url_encode(std::string_view text, std::string_view keep = {}) {
  std::string out;
  for (const char c : text) {
    if (detail::is_alphanumeric(c) || c == '-' || c == '.' || c == '_' || c == '~' || keep.contains(c)) {
      out += c;
    } else {
      out += '%' + detail::upper_case(to_hex({&c, 1}));
    }
  }
  return out;
}

namespace detail {

/// The byte that a `%XX` at the start of `text` stands for.
inline std::optional<char> percent_escape(std::string_view text) {
  if (text.size() < 3 || text[0] != '%') return std::nullopt;
  const auto byte = parse_integer<std::uint32_t>(text.substr(1, 2), 16);
  return byte ? std::optional(static_cast<char>(*byte)) : std::nullopt;
}

/// A `%` that starts no escape stays. `plus` is what a `+` stands for: a space in queries and forms.
inline std::string url_decode(std::string_view text, char plus = '+') {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const auto escaped = percent_escape(text);
    out += escaped.value_or(text[0] == '+' ? plus : text[0]);
    text.remove_prefix(escaped ? 3 : 1);
  }
  return out;
}

/// The length of the well-formed UTF-8 sequence that non-empty `text` starts with, or 0.
constexpr std::size_t utf8_length(std::string_view text) {
  const auto byte = [&](std::size_t i) -> unsigned {
    return i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
  };
  const auto within = [&](std::size_t i, unsigned low = 0x80, unsigned high = 0xBF) {
    return byte(i) >= low && byte(i) <= high;
  };
  const auto lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  if (lead < 0xE0) return within(1) ? 2 : 0;
  if (lead < 0xF0) return within(1, lead == 0xE0 ? 0xA0 : 0x80, lead == 0xED ? 0x9F : 0xBF) && within(2) ? 3 : 0;
  return within(1, lead == 0xF0 ? 0x90 : 0x80, lead == 0xF4 ? 0x8F : 0xBF) && within(2) && within(3) ? 4 : 0;
}

inline void append_utf8(std::string& out, std::uint32_t code_point) {
  const unsigned trailing = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  const unsigned lead_bits = trailing == 0 ? 0 : 0xFF80U >> trailing;
  out += static_cast<char>(lead_bits | code_point >> 6 * trailing);
  for (auto left = trailing; left-- > 0;) out += static_cast<char>(0x80U | (code_point >> 6 * left & 0x3FU));
}

constexpr bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const auto length = static_cast<unsigned char>(text[0]) < 0x80 ? 1 : utf8_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

/// One line of valid UTF-8 that cannot steer a terminal: control characters and stray bytes are written as escapes.
inline std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto length = utf8_length(text);
    const auto character = text.substr(0, length == 0 ? 1 : length);
    if (character == "\n") {
      out += "\\n";
    } else if (length == 0 || character < " " || (character >= "\x7F" && character <= "\xC2\x9F")) {
      for (const char byte : character) out += "\\x" + to_hex({&byte, 1});
    } else {
      out += character;
    }
    text.remove_prefix(character.size());
  }
  return out;
}

}  // namespace detail
}  // namespace runnel
