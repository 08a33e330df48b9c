#pragma once

// What a poller keeps in the db: how far it has come, and the pages that it has read but not passed on.

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "runnel/component/state.hpp"
#include "runnel/core/decimal.hpp"

namespace runnel::detail {

/// An item's place in its feed. Times and numbers compare as such, even in strings, and other text by its bytes.
class Stamp {
 public:
  explicit Stamp(const Value& value) : value_(detached(value)), text_(value.str()) {
    time_ = parse_rfc3339(text_);
    if (value.is_number() || text_.find_first_of("eE") == std::string::npos) number_ = Decimal::parse(text_);
  }

  [[nodiscard]] const Value& value() const { return value_; }

  std::strong_ordering operator<=>(const Stamp& other) const {
    if (time_ && other.time_) return time_->time_since_epoch().count() <=> other.time_->time_since_epoch().count();
    return number_ && other.number_ ? *number_ <=> *other.number_ : text_ <=> other.text_;
  }
  bool operator==(const Stamp& other) const { return std::is_eq(*this <=> other); }

 private:
  Value value_;  ///< A copy, so that it does not keep its page alive.
  std::string text_;
  std::optional<Time> time_;
  std::optional<Decimal> number_;
};

/// A double-ended queue with a key for each element, so that a change costs the same however long it is.
class StoredDeque {
 public:
  StoredDeque(const KeyValue& db, std::string key) : db_(db), key_(std::move(key)) {
    const auto bounds = db_.get(key_);
    begin_ = bounds[0].value_or(0);
    end_ = bounds[1].value_or(0);
  }

  [[nodiscard]] std::int64_t size() const { return end_ - begin_; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] Value operator[](std::int64_t index) const { return db_.get(cat(key_, '/', begin_ + index)); }

  void push_front(const Value& element) { write(--begin_, element); }
  void push_back(const Value& element) { write(end_++, element); }
  void pop_front() { write(begin_++, {}); }

 private:
  void write(std::int64_t index, const Value& element) const {
    db_.set(cat(key_, '/', index), element);
    db_.set(key_, empty() ? Value() : array(begin_, end_));
  }

  const KeyValue& db_;
  std::string key_;
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
};

/// The greatest stamp so far, and the ids of all the items that have it.
class Cursor {
 public:
  Cursor(const KeyValue& db, const std::string& key) : db_(db), key_(key + ":cursor"), batches_(db, key + ":ids") {
    if (const auto stored = db_.get(key_); stored.exists()) stamp_.emplace(stored);
    for (std::int64_t batch = 0; batch < batches_.size(); ++batch) {
      for (const auto& id : batches_[batch]) ids_.insert(id.str());
    }
  }

  /// Absent before the first item.
  [[nodiscard]] Value value() const { return stamp_ ? stamp_->value() : Value(); }
  [[nodiscard]] bool is_past(const Stamp& stamp) const { return stamp_ && *stamp_ > stamp; }
  [[nodiscard]] bool has_seen(const Stamp& stamp, const std::string& id) const {
    return stamp_ && (*stamp_ > stamp || (*stamp_ == stamp && ids_.contains(id)));
  }

  /// Moves on to an item that it has not seen. That lasts only after `save`.
  void advance(const Stamp& stamp, const std::string& id) {
    if (!stamp_ || *stamp_ != stamp) {
      stamp_ = stamp;
      ids_.clear();
      unsaved_.clear();
      has_moved_ = true;
    }
    ids_.insert(id);
    unsaved_.push_back(id);
  }

  void save() {
    if (std::exchange(has_moved_, false)) {
      db_.set(key_, value());
      while (!batches_.empty()) batches_.pop_front();
    }
    if (!unsaved_.empty()) batches_.push_back(std::exchange(unsaved_, {}));
  }

 private:
  const KeyValue& db_;
  std::string key_;
  StoredDeque batches_;  ///< Each `save` adds its ids, or a long run of equal stamps would be written over and over.
  std::optional<Stamp> stamp_;
  std::set<std::string> ids_;
  std::vector<std::string> unsaved_;
  bool has_moved_ = false;
};

}  // namespace runnel::detail
