#pragma once

#include <cstdint>

namespace cowrk::wire {

enum class framing : std::uint8_t { length, chunked, until_close };

/// All that the accounting needs of a response's head.
struct head_verdict {
  std::uint64_t content_length = 0;
  std::uint16_t status = 0;
  framing body = framing::length;
  bool keep_alive = true;

  bool operator==(const head_verdict&) const = default;
};

}  // namespace cowrk::wire
