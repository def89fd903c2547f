#include "core/frame_pool.hpp"

#include <cowrk/task.hpp>

#include <array>
#include <cstring>
#include <new>

namespace cowrk {
namespace {

constexpr std::size_t size_step = 16;
// A recycled frame would hide a use after free from the sanitizer.
#ifdef COWRK_SANITIZED
constexpr std::size_t size_classes = 1;
#else
constexpr std::size_t size_classes = 256;
#endif

struct spare_frame {
  spare_frame* next;
};

thread_local std::array<spare_frame*, size_classes> spare_frames{};

constexpr std::size_t size_class(std::size_t size) { return (size + size_step - 1) / size_step; }

}  // namespace

void* detail::allocate_frame(std::size_t size) {
  // A scenario that GCC 12 has miscompiled reads its frame before writing it. With zeros there it does
  // nothing, and the run ends with its report; with what the last frame left, it may crash.
  return std::memset(allocate_pooled(size), 0, size);
}

void* allocate_pooled(std::size_t size) {
  const std::size_t index = size_class(size);
  if (index >= size_classes) return ::operator new(size);
  spare_frame* frame = spare_frames[index];
  if (frame == nullptr) return ::operator new(index * size_step);
  spare_frames[index] = frame->next;
  return frame;
}

void detail::free_frame(void* frame, std::size_t size) noexcept {
  const std::size_t index = size_class(size);
  if (index >= size_classes) {
    ::operator delete(frame);
    return;
  }
  spare_frames[index] = new (frame) spare_frame{spare_frames[index]};
}

void trim_frame_pool() noexcept {
  for (spare_frame*& list : spare_frames) {
    while (list != nullptr) ::operator delete(std::exchange(list, list->next));
  }
}

}  // namespace cowrk
