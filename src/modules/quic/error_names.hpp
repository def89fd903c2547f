#pragma once

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <string>

namespace cowrk::quic {

/// Names are kept for good, so the many codes that have none share one.
template <std::size_t Size>
std::string_view name_among(const std::array<std::string_view, Size>& names, std::uint64_t index) {
  return index < Size ? names[index] : "unknown";
}

/// RFC 9114, 8.1. A code of zero means no error too.
inline std::string_view http3_error_name(std::uint64_t code) {
  constexpr std::array<std::string_view, 17> names{"no error",
                                                   "general protocol error",
                                                   "internal error",
                                                   "stream creation error",
                                                   "closed critical stream",
                                                   "frame unexpected",
                                                   "frame error",
                                                   "excessive load",
                                                   "id error",
                                                   "settings error",
                                                   "missing settings",
                                                   "request rejected",
                                                   "request cancelled",
                                                   "request incomplete",
                                                   "message error",
                                                   "connect error",
                                                   "version fallback"};
  return name_among(names, code == 0 ? 0 : code - 0x100);
}

/// RFC 9000, 20.1.
inline std::string_view transport_error_name(std::uint64_t code) {
  constexpr std::array<std::string_view, 17> names{"no error",
                                                   "internal error",
                                                   "connection refused",
                                                   "flow control error",
                                                   "stream limit error",
                                                   "stream state error",
                                                   "final size error",
                                                   "frame encoding error",
                                                   "transport parameter error",
                                                   "connection id limit error",
                                                   "protocol violation",
                                                   "invalid token",
                                                   "application error",
                                                   "crypto buffer exceeded",
                                                   "key update error",
                                                   "aead limit reached",
                                                   "no viable path"};
  return name_among(names, code);
}

/// For a library's "ERR_SOME_NAME".
inline std::string library_problem(std::string_view layer, std::string_view name) {
  for (const std::string_view prefix : {"ERR_", "H3_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return fmt::format("{} {}", layer, name);
}

}  // namespace cowrk::quic
