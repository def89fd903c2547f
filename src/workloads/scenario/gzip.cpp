#include "workloads/scenario/gzip.hpp"

#include <zlib.h>

#include <array>
#include <new>

#include "wire/response_buffer.hpp"

namespace cowrk::scenarios {

result<std::string> gunzip(std::string_view packed, std::size_t limit) {
  constexpr int detect_header = 32;
  z_stream inflater{};
  if (inflateInit2(&inflater, MAX_WBITS + detect_header) != Z_OK) throw std::bad_alloc();
  inflater.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  inflater.avail_in = static_cast<uInt>(packed.size());

  std::string plain;
  std::array<char, 16384> block;
  int status = Z_OK;
  bool fits = true;
  while (status == Z_OK && fits) {
    inflater.next_out = reinterpret_cast<Bytef*>(block.data());
    inflater.avail_out = block.size();
    status = inflate(&inflater, Z_NO_FLUSH);
    const std::size_t made = block.size() - inflater.avail_out;
    fits = plain.size() + made <= limit;
    if (fits) plain.append(block.data(), made);
    // A gzip file may be several members in a row.
    if (status == Z_STREAM_END && inflater.avail_in > 0) status = inflateReset(&inflater);
  }
  inflateEnd(&inflater);
  if (!fits) return wire::body_too_large;
  if (status != Z_STREAM_END) return error("malformed_gzip");
  return plain;
}

}  // namespace cowrk::scenarios
