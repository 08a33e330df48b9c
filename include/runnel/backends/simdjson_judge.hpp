#pragma once

#include <simdjson.h>

#include <cstddef>
#include <memory>
#include <string_view>

#include "runnel/backends/pool.hpp"
#include "runnel/core/decode.hpp"
#include "runnel/core/limits.hpp"

namespace runnel::detail {

/// A judge that asks simdjson first, which says yes many times faster than nlohmann does.
inline JsonJudge simdjson_judge(std::size_t max_depth) {
  using Parser = simdjson::dom::parser;
  const auto accepts = [max_depth](Parser& parser, std::string_view text) {
    const bool is_ready =
        parser.capacity() >= text.size() || parser.allocate(text.size(), max_depth) == simdjson::SUCCESS;
    // Later versions of simdjson pass over a byte-order mark.
    const bool is_plain = !text.empty() && text == without_byte_order_mark(text);
    return is_ready && is_plain && parser.parse(text.data(), text.size()).error() == simdjson::SUCCESS;
  };
  // A parser keeps about ten times the memory of the largest text that it has seen, so large texts get their own.
  // The largest are left to nlohmann, which needs next to none.
  const auto small = std::make_shared<Pool<Parser>>([] { return std::make_unique<Parser>(); });
  const auto large = std::make_shared<Pool<Parser>>([] { return std::make_unique<Parser>(); }, 2);
  return {max_depth, [=](std::string_view text) {
            if (text.size() <= mebibyte / 4) return small->lend([&](Parser& parser) { return accepts(parser, text); });
            if (text.size() > 4 * mebibyte) return false;
            const bool accepted = large->lend([&](Parser& parser) { return accepts(parser, text); });
            large->clear();
            return accepted;
          }};
}

}  // namespace runnel::detail
