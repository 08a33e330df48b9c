#pragma once

// What every test file includes. It serves Catch2 versions 2 and 3.

#include <chrono>
#include <string>
#include <string_view>

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <runnel/runner.hpp>

namespace rn = runnel;

namespace tests {

using namespace std::chrono_literals;

/// Matches text, or an exception's message, that holds `part`.
inline auto says(const std::string& part) {
#if CATCH_VERSION_MAJOR >= 3
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

/// A moment, written as RFC 3339.
inline rn::Time at(std::string_view text) { return rn::Value(text).as<rn::Time>(); }

}  // namespace tests
