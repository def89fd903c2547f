#pragma once

namespace cowrk {

/// Gives this thread's spare coroutine frames back to the heap.
void trim_frame_pool() noexcept;

}  // namespace cowrk
