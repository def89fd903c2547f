#pragma once

#include <cstddef>

// These must be inlined: GCC drops a call to a function that only prefetches.
namespace cowrk {

/// Starts loading the bytes from `from` up to `to`, counted from `start`, so that their cache misses overlap.
[[gnu::always_inline]] inline void prefetch_range(const void* start, std::ptrdiff_t from,
                                                  std::ptrdiff_t to) noexcept {
  if (start == nullptr) return;
#pragma GCC unroll 16
  for (; from < to; from += 64) __builtin_prefetch(static_cast<const char*>(start) + from, 1);
}

/// The same for all of an object. It may be null.
template <class Object>
[[gnu::always_inline]] inline void prefetch_whole(const Object* object) noexcept {
  if (object == nullptr) return;
  prefetch_range(object, 0, sizeof(Object));
  // It may reach into one more cache line than its size needs.
  prefetch_range(object, sizeof(Object) - 1, sizeof(Object));
}

}  // namespace cowrk
