#pragma once

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <cctype>

#include "replies.hpp"

namespace bare {

/// An API's reply, with its fields as HPACK.
struct http2_reply {
  std::string block;
  std::string body;
};

/// They share the dynamic table, so send them in this order. The first empties it, and may follow the last.
inline std::vector<http2_reply> http2_replies() {
  cowrk::random_source random(1);
  nghttp2_hd_deflater* deflater = nullptr;
  if (nghttp2_hd_deflate_new(&deflater, 4096) != 0) throw std::bad_alloc();
  std::vector<http2_reply> replies(4093);
  for (auto& [block, body] : replies) {
    body = json_body(random, 900 + random() % 200);
    std::string lines =
        fmt::format(":status: 200\r\n{}Content-Length: {}\r\n", api_fields(random), body.size());
    auto* const bytes = reinterpret_cast<std::uint8_t*>(lines.data());
    std::vector<nghttp2_nv> fields;
    for (std::size_t start = 0; start < lines.size(); start = lines.find('\n', start) + 1) {
      const std::size_t colon = lines.find(": ", start);
      std::transform(bytes + start, bytes + colon, bytes + start,
                     [](int letter) { return std::tolower(letter); });
      if (lines.compare(start, colon - start, "connection") == 0) continue;
      fields.push_back({bytes + start, bytes + colon + 2, colon - start, lines.find('\r', colon) - colon - 2,
                        NGHTTP2_NV_FLAG_NONE});
    }
    block.resize(nghttp2_hd_deflate_bound(deflater, fields.data(), fields.size()));
    block.resize(nghttp2_hd_deflate_hd(deflater, reinterpret_cast<std::uint8_t*>(block.data()), block.size(),
                                       fields.data(), fields.size()));
  }
  nghttp2_hd_deflate_del(deflater);
  // A capacity of zero, and then of 4,096.
  replies.front().block.insert(0, "\x20\x3f\xe1\x1f");
  return replies;
}

}  // namespace bare
