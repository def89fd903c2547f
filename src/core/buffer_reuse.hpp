#pragma once

#include <string>

namespace cowrk {

/// A buffer that is used again keeps up to this much memory. Strings grow by doubling, so content of half
/// this size never allocates twice.
inline constexpr std::size_t most_kept_capacity = std::size_t{128} * 1024;

/// Clears a buffer, and gives its memory back if unusually large content has made it grow.
inline void clear_for_reuse(std::string& buffer) noexcept {
  if (buffer.capacity() > most_kept_capacity) [[unlikely]]
    std::string().swap(buffer);
  buffer.clear();
}

}  // namespace cowrk
