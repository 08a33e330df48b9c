#include "support/test.hpp"

#include <filesystem>
#include <fstream>
#include <random>
#include <vector>

#include "directory_watcher.hpp"

namespace tests::directory_watcher {

namespace fs = std::filesystem;
using Changes = std::vector<std::string>;

struct Watched {
  fs::path root = fs::temp_directory_path() / ("runnel-watched-" + std::to_string(std::random_device()()));
  rn::Runner<examples::DirectoryWatcher> watcher{{"directory", root.string()}};

  Watched() { fs::create_directories(root / "inner"); }
  ~Watched() {
    std::error_code ignored;
    fs::remove_all(root, ignored);
  }

  void write(const std::string& path, const std::string& text) const { std::ofstream(root / path) << text; }

  Changes look() {
    Changes changes;
    for (const auto& event : watcher.tick().events) changes.push_back(event.summary);
    return changes;
  }
};

TEST_CASE_METHOD(Watched, "directory-watcher emits created, changed and deleted files once") {
  write("a.txt", "one");
  write("inner/b.txt", "two");
  CHECK(look() == Changes{"a.txt was created", "inner/b.txt was created"});
  CHECK(look().empty());

  write("a.txt", "longer");
  fs::rename(root / "inner/b.txt", root / "c.txt");
  CHECK(look() == Changes{"inner/b.txt was deleted", "a.txt was changed", "c.txt was created"});
  CHECK(watcher.last().events.at(1).event == rn::Value{{"change", "changed"}, {"path", "a.txt"}, {"size", 6}});

  watcher.sandbox().restart();
  CHECK(look().empty());
}

TEST_CASE_METHOD(Watched, "directory-watcher sees a change that keeps the size") {
  write("a.txt", "one");
  look();
  fs::last_write_time(root / "a.txt", fs::last_write_time(root / "a.txt") + 2s);
  CHECK(look() == Changes{"a.txt was changed"});
}

TEST_CASE_METHOD(Watched, "directory-watcher fails when its directory is gone, and reports nothing as deleted") {
  write("a.txt", "one");
  look();
  fs::remove_all(root);
  CHECK_THROWS_WITH(look(), says(root.string()));
  CHECK(watcher.events().size() == 1);
}

TEST_CASE_METHOD(Watched, "directory-watcher copes with broken links, link loops and names that are not UTF-8") {
  fs::create_symlink(root / "nothing", root / "broken");
  fs::create_directory_symlink(root, root / "inner/loop");
  write("caf\xE9", "one");
  CHECK(look() == Changes{"caf%E9 was created"});
}

}  // namespace tests::directory_watcher
