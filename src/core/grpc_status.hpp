#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace cowrk {

/// The statuses that cowrk gives a call by itself. A server may send any of `grpc_status_names`.
enum class grpc_status : std::uint8_t {
  ok = 0,
  cancelled = 1,
  unknown = 2,
  deadline_exceeded = 4,
  permission_denied = 7,
  resource_exhausted = 8,
  unimplemented = 12,
  internal = 13,
  unavailable = 14,
  unauthenticated = 16
};

/// Indexed by code.
inline constexpr std::array<std::string_view, 17> grpc_status_names{
    "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
    "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
    "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
    "DATA_LOSS", "UNAUTHENTICATED"};

constexpr std::string_view name_of(grpc_status status) {
  return grpc_status_names.at(static_cast<std::size_t>(status));
}

}  // namespace cowrk
