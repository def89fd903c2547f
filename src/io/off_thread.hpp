#pragma once

#include <future>
#include <thread>

#include "io/executor.hpp"
#include "system/interrupt.hpp"

namespace cowrk::io {

/// Runs `work`, which may block, on a thread of its own. It must own all that it uses: nobody waits for it
/// for good.
template <class Work>
auto start_off_thread(Work work) {
  std::packaged_task<std::invoke_result_t<Work>()> job(std::move(work));
  auto outcome = job.get_future().share();
  const interrupts_blocked for_new_thread;
  std::thread(std::move(job)).detach();
  return outcome;
}

/// Gives false if the deadline comes first.
template <class Value>
task<bool> await_outcome(executor& loop, std::shared_future<Value> outcome, time_point deadline) {
  using namespace std::chrono_literals;
  for (duration pause = 100us; outcome.wait_for(0s) != std::future_status::ready;
       pause = std::min<duration>(2 * pause, 5ms)) {
    if (loop.now() >= deadline) co_return false;
    co_await loop.sleep_for(pause);
  }
  co_return true;
}

}  // namespace cowrk::io
