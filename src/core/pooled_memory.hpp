#pragma once

#include <cowrk/task.hpp>

#include <algorithm>
#include <cstring>

#include "core/frame_pool.hpp"

namespace cowrk {

/// An allocator for nghttp3 and ngtcp2, which take several blocks for each stream. It uses the
/// thread's free lists.
struct pooled_memory {
  static constexpr std::size_t prefix = alignof(std::max_align_t);

  static std::size_t& size_of(void* block) {
    return *reinterpret_cast<std::size_t*>(static_cast<char*>(block) - prefix);
  }

  static void* allocate(std::size_t size, void* /*context*/) {
    void* block = static_cast<char*>(allocate_pooled(size + prefix)) + prefix;
    size_of(block) = size;
    return block;
  }
  static void release(void* block, void* /*context*/) {
    if (block != nullptr) detail::free_frame(&size_of(block), size_of(block) + prefix);
  }
  static void* allocate_zeroed(std::size_t count, std::size_t size, void* context) {
    return std::memset(allocate(count * size, context), 0, count * size);
  }
  static void* resize(void* block, std::size_t size, void* context) {
    void* moved = allocate(size, context);
    if (block != nullptr) std::memcpy(moved, block, std::min(size, size_of(block)));
    release(block, context);
    return moved;
  }
};

}  // namespace cowrk
