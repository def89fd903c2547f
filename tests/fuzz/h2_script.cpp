#include "fuzz/h2_script.hpp"

#include "support/h2_frames.hpp"
#include "wire/request_writer.hpp"

namespace cowrk::test {
namespace {

using h2::big_endian;

nghttp2_hd_deflater* new_deflater() {
  nghttp2_hd_deflater* made = nullptr;
  if (nghttp2_hd_deflate_new(&made, 4096) != 0) throw std::bad_alloc();
  return made;
}

}  // namespace

h2_script::h2_script(std::string_view choices)
    : choices_(choices), deflater_(new_deflater(), nghttp2_hd_deflate_del) {}

std::string_view h2_script::take(std::size_t size) {
  const std::string_view taken = choices_.substr(0, size);
  choices_.remove_prefix(taken.size());
  return taken;
}

std::string h2_script::some_value() {
  switch (below(8)) {
    case 0: return "";
    case 1:
    case 2: return std::to_string(below(4));
    case 3: return std::string(below(256) * 13, 'v') + std::to_string(below(4));
    default: break;
  }
  // Printable, or with the bytes beyond ASCII, whose codes are the longest.
  std::string value(take(below(24)));
  for (char& letter : value) letter = is_control(letter) || letter == ' ' ? 'e' : letter;
  return value;
}

void h2_script::write_request(wire::request_batch& batch, bool may_be_large) {
  static const std::string body(150000, 'b');
  const std::string_view method = one_of({"GET", "GET", "GET", "GET", "POST", "POST", "HEAD", "CONNECT"});
  wire::request_writer writer(batch, method);
  writer.end_target(one_of({"/", "/", "/index.html", "/items?id=7"}));
  writer.add_field("Host", "localhost");
  for (unsigned count = below(4); count > 0; --count) {
    const char* const name = one_of({"X-A", "Accept", "Cookie", "Authorization", "x-b", "Accept-Encoding"});
    writer.add_field(name, one_in(32) ? std::string(20000, '~') : some_value());
  }
  if (method == "POST" && may_be_large) {
    writer.finish(std::string_view(body).substr(0, one_of({10, 16384, 70000, 150000})));
  } else {
    writer.finish();
  }
}

h2_script::field_list h2_script::response_fields(bool is_trailer) {
  field_list fields;
  if (is_trailer == one_in(32)) {
    fields.emplace_back(":status", one_in(16)
                                       ? one_of({"101", "099", "20", "2x0", " 200", "", "+20"})
                                       : one_of({"200", "200", "200", "201", "404", "103", "204", "304"}));
  }
  for (unsigned count = below(6); count > 0; --count) {
    std::string name =
        one_of({"etag", "x-a", "server", "set-cookie", "x-request-id", "grpc-message", "grpc-status"});
    std::string value = some_value();
    if (one_in(8)) {
      name = "content-length";
      value = one_of({"0", "5", "5", "10", "05", "x", "", "9223372036854775807", "9223372036854775808"});
    } else if (one_in(16)) {
      name = "content-type";
      value = "application/grpc";
    } else if (one_in(32)) {
      name = one_of({"te", "connection", "upgrade", "keep-alive", "transfer-encoding", "proxy-connection",
                     ":path", ":status", "a b", "", "host"});
      value = one_of({"trailers", "Trailers", "200", "close"});
    } else if (one_in(64)) {
      value = take(below(8));
    }
    if (one_in(32)) value += ' ';
    if (one_in(32)) value.insert(0, "\t");
    fields.emplace_back(name, value);
  }
  return fields;
}

std::string h2_script::encoded(const field_list& fields) {
  if (one_in(16)) nghttp2_hd_deflate_change_table_size(deflater_.get(), one_of({0, 100, 4096, 4096}));
  const auto bytes_of = [](const std::string& text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  std::vector<nghttp2_nv> list;
  list.reserve(fields.size());
  const std::uint8_t flags = one_in(3) ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE;
  for (const auto& [name, value] : fields)
    list.push_back({bytes_of(name), bytes_of(value), name.size(), value.size(), flags});
  std::string block(nghttp2_hd_deflate_bound(deflater_.get(), list.data(), list.size()), '\0');
  block.resize(
      nghttp2_hd_deflate_hd(deflater_.get(), bytes_of(block), block.size(), list.data(), list.size()));
  if (one_in(32)) block += take(below(16));
  if (one_in(32) && !block.empty()) {
    char& byte = block[below(256) % block.size()];
    byte = static_cast<char>(byte ^ 1 << below(8));
  }
  return block;
}

std::string h2_script::with_padding(std::string payload, unsigned& flags) {
  if (!one_in(8)) return payload;
  flags |= h2::padded;
  const unsigned size = one_of({0, 1, 7, 255});
  return static_cast<char>(size) + payload + std::string(size, '\0');
}

std::vector<std::string> h2_script::block_frames(unsigned stream, std::string block) {
  std::vector<std::string> frames;
  while (frames.empty() || !block.empty()) {
    const std::size_t size = frames.size() < 6 && one_in(4) ? below(40) : h2::largest_frame - 300;
    std::string payload = block.substr(0, size);
    block.erase(0, size);
    unsigned flags = block.empty() ? h2::end_headers : 0;
    if (frames.empty()) {
      flags |= (one_in(2) ? h2::end_stream : 0) | (one_in(16) ? h2::with_priority : 0);
      if ((flags & h2::with_priority) != 0) payload.insert(0, 5, '\0');
      payload = with_padding(payload, flags);
    }
    frames.push_back(h2::frame(frames.empty() ? h2::headers : h2::continuation, flags, stream, payload));
  }
  return frames;
}

std::string h2_script::settings_frame() {
  std::string payload;
  for (unsigned count = below(3); count > 0; --count) {
    const unsigned name = one_in(32) ? one_of({2, 5, 6, 99}) : one_of({1, 3, 4});
    const auto value = one_in(16) ? one_of<std::uint32_t>({0, 16383, 1U << 24U, INT32_MAX, UINT32_MAX})
                                  : one_of<std::uint32_t>({100, 2, 4096, 65535, 1U << 20U});
    payload += big_endian(name, 2) + big_endian(value, 4);
  }
  return h2::frame(h2::settings, 0, 0, payload);
}

std::string h2_script::control_frame(unsigned stream) {
  const auto code = [&] { return big_endian(one_of({0, 7, 8, 2, 11, 13, 14}), 4); };
  switch (below(16)) {
    case 0:
    case 1: return settings_frame();
    case 2: return h2::frame(h2::ping, below(2), 0, "12345678");
    case 3:
    case 4: return h2::frame(h2::rst_stream, 0, stream, code());
    case 5:
      return h2::frame(h2::goaway, 0, 0, big_endian(one_of({stream, 0U, 0x7fffffffU}), 4) + code() + "why");
    case 6: return h2::frame(10 + below(240), below(256), stream, take(below(12)));
    case 7: {
      const unsigned type = below(10);
      const unsigned flags = below(256);
      const unsigned id = one_of({stream, stream, 0U, 2U, 1001U});
      return h2::frame(type, flags, id, one_in(16) ? std::string(16385, '\0') : std::string(take(below(13))));
    }
    default: {
      const unsigned id = one_of({0U, stream});
      return h2::frame(h2::window_update, 0, id,
                       big_endian(one_in(32) ? one_of({0, INT32_MAX}) : one_of({1, 20000, 200000}), 4));
    }
  }
}

std::vector<std::string> h2_script::server_frames(unsigned stream, bool has_head) {
  if (one_in(4)) return {control_frame(stream)};
  if (has_head ? one_in(4) : !one_in(64)) return block_frames(stream, encoded(response_fields(has_head)));
  unsigned flags = one_in(2) ? h2::end_stream : 0;
  const std::string payload = with_padding(one_of({"hello", "hello", "", "helloworld"}), flags);
  return {h2::frame(h2::data, flags, stream, payload)};
}

}  // namespace cowrk::test
