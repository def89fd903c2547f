#pragma once

#include <cstddef>

namespace cowrk {

/// Memory from the free lists that coroutine frames use. `detail::free_frame` takes it back.
void* allocate_pooled(std::size_t size);

/// Gives this thread's spare coroutine frames back to the heap.
void trim_frame_pool() noexcept;

}  // namespace cowrk
