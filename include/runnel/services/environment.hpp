#pragma once

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>

namespace runnel {

/// Looks up an environment variable.
using Environment = std::function<std::optional<std::string>(const std::string& name)>;

inline std::optional<std::string> process_environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): Runnel never sets one.
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

}  // namespace runnel
