// What the compile time of a component is compared with.

#include <nlohmann/json.hpp>
#include <string>

std::string reformat(const std::string& text) { return nlohmann::json::parse(text).dump(); }
