#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <system_error>

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;

/// Emits `{"change", "path", "size"}` for each file below a directory that was created, changed or deleted since the
/// last look. At the first look, all count as created.
struct DirectoryWatcher : rn::Source<> {
  static constexpr rn::Meta meta{.key = "directory-watcher",
                                 .name = "Directory watcher",
                                 .version = "1.0.0",
                                 .description = "Emits the files that are created, changed or deleted in a directory."};

  rn::Prop<std::string> directory{this, "directory", {.label = "Directory"}};
  rn::Timer timer{this, "timer", {.interval = std::chrono::seconds(10)}};
  rn::DatabaseService db{this, "db"};

  void run(const rn::TimerEvent& /*tick*/) {
    const auto files = look();
    for (const auto& key : db.keys(key_of(""))) {
      if (files.contains(key)) continue;
      report("deleted", db.get(key));
      db.remove(key);
    }
    for (const auto& [key, file] : files) {
      const auto before = db.get(key);
      if (file == before) continue;
      report(before.exists() ? "changed" : "created", file);
      db.set(key, file);
    }
  }

 private:
  /// Throws if a directory cannot be read, so that its files do not pass for deleted.
  std::map<std::string, rn::Value> look() const {
    std::map<std::string, rn::Value> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(*directory)) {
      std::error_code no_size;
      std::error_code no_time;
      const auto size = entry.file_size(no_size);
      const auto modified = entry.last_write_time(no_time).time_since_epoch().count();
      if (no_size || no_time) continue;  // It is no regular file, or has just gone.
      const auto path = entry.path().lexically_relative(*directory).generic_string();
      files[key_of(path)] = {{"path", as_text(path)}, {"size", size}, {"modified", modified}};
    }
    return files;
  }

  void report(const std::string& change, const rn::Value& file) const {
    emit({{"change", change}, {"path", file["path"]}, {"size", file["size"]}},
         {.summary = file["path"].str() + " was " + change});
  }

  std::string key_of(const std::string& path) const { return rn::url_encode(*directory) + '/' + rn::url_encode(path); }

  /// A file's name is bytes, and JSON holds only UTF-8.
  static rn::Value as_text(const std::string& path) {
    try {
      return path;
    } catch (const rn::ValueError&) {
      return rn::url_encode(path, "/");
    }
  }
};

}  // namespace examples
