#pragma once

// The inspector's page: plain HTML, CSS and JavaScript, each file wrapped in a raw string.

#include <optional>
#include <string>
#include <string_view>

#include "runnel/core/body.hpp"

namespace runnel::detail {

/// The file that is served at `path`, if there is one.
inline std::optional<Body> inspector_file(std::string_view path) {
  if (path == "/") return Body("<!doctype html><title>Runnel</title>", "text/html; charset=utf-8");
  return std::nullopt;
}

}  // namespace runnel::detail
