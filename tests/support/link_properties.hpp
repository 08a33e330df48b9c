#pragma once

// What must hold of the Link header parser for any bytes. It needs no test framework, so that a fuzzer can call it.

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <runnel/kit/link_header.hpp>

namespace tests {

/// As a careful server would write them. A name that is no token could not be read back, so it is left out.
inline std::string write_links(std::vector<runnel::Link>& links) {
  std::string header;
  for (auto& link : links) {
    header += (header.empty() ? "<" : ", <") + link.target + '>';
    runnel::Fields written;
    for (const auto& [name, value] : link.parameters) {
      if (!runnel::detail::is_token(name)) continue;
      header += "; " + name + "=\"";
      for (const char c : value) header += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
      header += '"';
      written.add(name, value);
    }
    link.parameters = written;
  }
  return header;
}

/// Throws `std::logic_error` if a property fails for `bytes`.
inline void check_link_properties(std::string_view bytes) {
  auto links = runnel::parse_link_header(bytes);
  std::size_t from = 0;
  for (const auto& link : links) {
    from = bytes.find('<' + link.target + '>', from);
    if (from == std::string_view::npos) throw std::logic_error("a target is not in the header, or is out of order");
    from += link.target.size() + 2;
  }
  const auto header = write_links(links);
  if (runnel::parse_link_header(header) != links) throw std::logic_error("links that are written out read differently");

  const auto followed = runnel::parse_link_header(header + ", </last>; rel=next");
  if (followed.size() != links.size() + 1 || !followed.back().is("next")) {
    throw std::logic_error("a link hides the one after it");
  }
}

}  // namespace tests
