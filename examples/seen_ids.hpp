#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;

/// Emits each posted item once, by keeping its own list of ids. `Dedupe::unique` does the same with no code.
struct SeenIds : rn::Source<> {
  // The list is stored last. Should the run throw before that, its events go too, and the sender can try again.
  static constexpr rn::Meta meta{.key = "seen-ids", .name = "Seen ids", .version = "1.0.0", .roll_back_on_error = true};
  static constexpr rn::Key<std::vector<std::string>> seen_ids{"seenIds"};  // Oldest first.
  static constexpr std::size_t most_ids = 10'000;
  static constexpr std::ptrdiff_t ids_after_trim = 5'000;

  rn::HttpInterface http{this, "http"};
  rn::DatabaseService db{this, "db"};

  void run(const rn::HttpEvent& event) {
    auto ids = db.get(seen_ids).value_or(std::vector<std::string>());
    std::set seen(ids.begin(), ids.end());
    const auto known = ids.size();

    const auto items = event.body["items"];
    for (const auto& item : items) {
      const auto id = item["id"].str();
      if (id.empty()) throw rn::Rejected(400, "each item needs an id");
      if (!seen.insert(id).second) continue;
      ids.push_back(id);
      emit(item, {.id = id, .summary = "New item: " + item["name"].str()});
    }
    log(ids.size() - known, " of ", items.size(), " items are new");

    if (ids.size() > most_ids) ids.erase(ids.begin(), ids.end() - ids_after_trim);
    db.set(seen_ids, ids);
  }
};

}  // namespace examples
