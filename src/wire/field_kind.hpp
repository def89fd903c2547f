#pragma once

#include <cstdint>
#include <string_view>

#include "text/byte_search.hpp"

namespace cowrk::wire {

/// What a field's name means to HTTP/2 and HTTP/3. A response that is only counted skips the plain ones.
enum class field_kind : std::uint8_t {
  plain,
  status,
  content_length,
  content_type,
  grpc_status,
  grpc_message,
  te,
  /// It belongs to HTTP/1.1's connections, and the later versions forbid it.
  of_connection,
  /// No response may have it, whatever its value.
  malformed,
};

constexpr field_kind kind_of_field(std::string_view name) {
  if (name == ":status") return field_kind::status;
  if (name == "content-length") return field_kind::content_length;
  if (name == "content-type") return field_kind::content_type;
  if (name == "grpc-status") return field_kind::grpc_status;
  if (name == "grpc-message") return field_kind::grpc_message;
  if (name == "te") return field_kind::te;
  if (name == "connection" || name == "keep-alive" || name == "proxy-connection" ||
      name == "transfer-encoding" || name == "upgrade")
    return field_kind::of_connection;
  constexpr byte_set allowed = "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
  bool is_name = !name.empty();
  for (const char letter : name) is_name &= allowed.has(letter);
  return is_name ? field_kind::plain : field_kind::malformed;
}

}  // namespace cowrk::wire
