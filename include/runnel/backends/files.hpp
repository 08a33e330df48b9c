#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "runnel/core/encoding.hpp"
#include "runnel/core/errors.hpp"

namespace runnel::detail {

/// What `errno` means.
inline std::string system_reason() { return std::generic_category().message(errno); }

/// An open file or folder. What it creates, only its owner can read.
class File {
 public:
  File(const std::filesystem::path& path, int flags)
      : path_(path), descriptor_(::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    if (descriptor_ < 0) fail("open");
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { ::close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  void replace_content(std::string_view text) const {
    if (::ftruncate(descriptor_, 0) != 0 || ::pwrite(descriptor_, text.data(), text.size(), 0) != std::ssize(text))
      fail("write");
  }

  void sync() const {
    if (::fsync(descriptor_) != 0) fail("sync");
  }

 private:
  [[noreturn]] void fail(std::string_view verb) const {
    const auto reason = system_reason();
    throw StorageError(cat("cannot ", verb, ' ', printable(path_.string()), ": ", reason));
  }

  std::filesystem::path path_;
  int descriptor_;
};

inline std::string read_all(std::istream& stream) {
  std::ostringstream content;
  content << stream.rdbuf();
  return std::move(content).str();
}

/// Empty if it cannot be opened.
inline std::optional<std::string> read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return file ? std::optional(read_all(file)) : std::nullopt;
}

/// Many systems start a process with room for only 1,024 open files, and leave it to ask for more.
inline void allow_open_files(std::size_t count) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= count) return;
  limit.rlim_cur = std::min<rlim_t>(count, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace runnel::detail
