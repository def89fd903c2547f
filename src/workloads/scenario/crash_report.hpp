#pragma once

namespace cowrk::scenarios {

/// From now on, a crash on a thread that runs scenarios says so, and how to debug it.
/// It is for our own programs, since it installs signal handlers.
void explain_crashes() noexcept;

/// Marks the calling thread as one of those.
void watch_thread_for_crashes();

}  // namespace cowrk::scenarios
