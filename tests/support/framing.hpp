#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "wire/http1/request_reader.hpp"
#include "wire/http1/response_reader.hpp"
#include "wire/response_buffer.hpp"

// What the readers make of a stream that arrives in pieces of `next_size()` bytes.
namespace cowrk::test {

struct kept_response final : wire::response_buffer {
  void on_end() override {}
};

/// "STATUS BODY" for each response, or its status alone without `keep`; then "malformed" if the stream is.
template <class NextSize>
std::vector<std::string> read_responses(std::string_view stream, NextSize next_size, bool keep = true,
                                        bool head_requests = false,
                                        wire::head_scanner scanner = wire::head_scanners().front()) {
  using progress = wire::response_reader::progress;
  wire::response_reader reader(scanner);
  kept_response kept;
  std::vector<std::string> seen;
  const auto note = [&] {
    seen.push_back(keep ? fmt::format("{} {}", kept.status, kept.body)
                        : std::to_string(reader.head().status));
  };
  while (!stream.empty()) {
    // A copy of its own lets ASan see a read past the piece.
    const std::string piece(stream.substr(0, next_size()));
    stream.remove_prefix(piece.size());
    for (std::string_view input = piece; !input.empty();) {
      // The short cut that counted responses take must agree with the long way.
      const bool counted = !keep && reader.read_run(input, head_requests, 1, wire::statuses(0, 399)) == 1;
      const progress state =
          counted ? progress::complete : reader.read(input, head_requests, keep ? &kept : nullptr);
      if (state == progress::complete) note();
      if (state != progress::malformed) continue;
      seen.emplace_back("malformed");
      return seen;
    }
  }
  if (reader.ends_at_close()) note();
  return seen;
}

/// "METHOD TARGET" for each request; then the status of a refusal, if there is one.
template <class NextSize>
std::vector<std::string> read_requests(std::string_view stream, NextSize next_size) {
  using progress = wire::request_reader::progress;
  wire::request_cache cache;
  wire::request_reader reader(cache);
  std::vector<std::string> seen;
  while (!stream.empty()) {
    const std::string piece(stream.substr(0, next_size()));
    stream.remove_prefix(piece.size());
    for (std::string_view input = piece; !input.empty();) {
      const progress state = reader.read(input);
      if (state == progress::complete)
        seen.push_back(reader.request().method + ' ' + reader.request().target);
      if (state != progress::refused) continue;
      seen.push_back(std::to_string(reader.refusal()));
      return seen;
    }
  }
  return seen;
}

inline constexpr auto all_at_once = [] { return SIZE_MAX; };

}  // namespace cowrk::test
