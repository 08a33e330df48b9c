#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <utility>

namespace runnel {

/// What stands in a secret's place wherever text is shown or kept.
inline constexpr std::string_view masked = "***";

/// A credential. It cannot be serialised, and as a prop its text is masked in logs, errors and run history.
class Secret {
 public:
  explicit Secret(std::string text) : text_(std::move(text)) {}

  [[nodiscard]] std::string reveal() const { return text_; }

  friend std::ostream& operator<<(std::ostream& out, const Secret& /*secret*/) { return out << masked; }

 private:
  std::string text_;
};

}  // namespace runnel
