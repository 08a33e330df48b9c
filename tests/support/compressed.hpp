#pragma once

#include <zlib.h>

#include <cstdint>
#include <string>

namespace tests {

enum class Packing : std::int8_t { gzip = MAX_WBITS + 16, zlib = MAX_WBITS, bare = -MAX_WBITS };

inline std::string compressed(std::string text, Packing packing = Packing::gzip) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, static_cast<int>(packing), 8, Z_DEFAULT_STRATEGY);
  std::string out(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  deflate(&stream, Z_FINISH);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

}  // namespace tests
