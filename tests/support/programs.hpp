#pragma once

// The test binary doubles as each program that tests start, so that the host is compiled only once.

#include <functional>
#include <map>
#include <string>
#include <utility>

namespace tests {

using Main = std::function<int(int argc, char** argv)>;

inline std::map<std::string, Main>& programs() {
  static std::map<std::string, Main> all;
  return all;
}

/// Define one at namespace scope. `host-tests --program NAME ARGUMENTS…` then runs its `main`.
struct Program {
  Program(std::string program_name, Main main) : name(std::move(program_name)) { programs()[name] = std::move(main); }

  std::string name;
};

/// The path of the test binary.
inline std::string& own_path() {
  static std::string path;
  return path;
}

}  // namespace tests
