#pragma once

// A link to a page, in a form that is safe to store. A link often repeats the request that it answers, and any part of
// that may be a secret. So a bookmark only points to those parts, and a later walk takes them from its own request.

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/kit/paging.hpp"

namespace runnel::detail {

/// `url` with `segment(text, position)` for each segment of its path, and `entry(text)` for each entry of its query.
/// An entry that becomes empty is left out.
template <class Segment, class Entry>
std::string rewrite_url(std::string_view url, const Segment& segment, const Entry& entry) {
  const UrlParts parts(url);
  std::vector<std::string> segments;
  for (const auto text : split(parts.path, '/')) segments.push_back(segment(text, segments.size()));
  std::vector<std::string> entries;
  for (const auto text : split(parts.query, '&')) entries.push_back(entry(text));
  std::erase(entries, std::string());
  return cat(parts.scheme, "://", parts.authority, join(segments, "/"), entries.empty() ? "" : "?", join(entries, "&"));
}

/// The values of the request's query entries that have `encoded_name`, in any letter case.
inline std::vector<std::string> query_values(const Request& request, std::string_view encoded_name) {
  std::vector<std::string> values;
  for (const auto& [name, value] : whole_query(request)) {
    if (equal_ignoring_case(name, url_decode(encoded_name, ' '))) values.push_back(value);
  }
  return values;
}

/// `link` with `{}` for each segment that `first` has in the same place, and `name={n}` for its nth entry of that name.
/// The origin of `first` then follows a `#`. The link's own braces are encoded.
inline std::string to_bookmark(std::string_view link, const Request& first) {
  const auto ours = split(UrlParts(first.url).path, '/');
  const auto segment = [&](std::string_view text, std::size_t at) {
    const bool is_ours = !text.empty() && at < ours.size() && url_decode(text) == url_decode(ours[at]);
    return std::string(is_ours ? "{}" : text);
  };
  const auto entry = [&](std::string_view text) {
    const auto [name, value] = split_once(text, '=');
    const auto values = query_values(first, name);
    // A server may repeat a + without encoding it.
    auto found = std::find(values.begin(), values.end(), url_decode(value, ' '));
    if (found == values.end()) found = std::find(values.begin(), values.end(), url_decode(value));
    if (value.empty() || found == values.end()) return std::string(text);
    return cat(name, "={", std::distance(values.begin(), found), '}');
  };
  const auto bookmark = rewrite_url(with_query(link, {}), segment, entry);
  return bookmark.find('{') == std::string::npos ? bookmark : cat(bookmark, '#', origin_of(first.url));
}

/// The inverse of `to_bookmark`. A request to one API gives nothing to the bookmark of another.
inline std::string from_bookmark(std::string_view bookmark, const Request& first) {
  const auto giver = split_once(bookmark, '#').second == origin_of(first.url) ? first : Request();
  const auto ours = split(UrlParts(giver.url).path, '/');
  const auto segment = [&](std::string_view text, std::size_t at) {
    return std::string(text == "{}" && at < ours.size() ? ours[at] : text);
  };
  const auto entry = [&](std::string_view text) {
    const auto [name, value] = split_once(text, '=');
    if (!value.starts_with('{')) return std::string(text);
    const auto values = query_values(giver, name);
    const auto nth = parse_integer<std::size_t>(value.substr(1, value.size() - 2)).value_or(values.size());
    return nth < values.size() ? cat(name, '=', url_encode(values[nth])) : std::string();
  };
  return rewrite_url(bookmark, segment, entry);
}

}  // namespace runnel::detail
