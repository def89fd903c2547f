#pragma once

#include <cstddef>

namespace cowrk {

/// Starts loading all of an object, so that its cache misses overlap. It may be null.
/// It must be inlined: GCC drops a call to a function that only prefetches.
template <class Object>
[[gnu::always_inline]] inline void prefetch_whole(const Object* object) noexcept {
  if (object == nullptr) return;
  const auto* const bytes = reinterpret_cast<const char*>(object);
#pragma GCC unroll 16
  for (std::size_t offset = 0; offset < sizeof(Object); offset += 64) __builtin_prefetch(bytes + offset, 1);
  __builtin_prefetch(bytes + sizeof(Object) - 1, 1);
}

}  // namespace cowrk
