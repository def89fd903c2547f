#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/executor.hpp"
#include "metrics/recorder.hpp"

namespace cowrk::engine {

/// The one place where the threads of a run meet: to start together, to hand in slices, and to stop.
class coordinator {
 public:
  explicit coordinator(std::size_t workers) : workers_(workers) {}

  // For the workers.

  /// Blocks until the main thread starts the run, and returns when that was.
  time_point await_start(std::size_t worker, const io::executor& loop);
  void publish(std::size_t worker, metrics::slice cut);
  void leave(std::size_t worker);

  // For the main thread.

  /// Blocks until every worker awaits the start, or has left.
  void await_workers();
  void start(time_point earliest = {});
  /// Adds to `complete` each slice that every worker has handed in. Returns false once all have left.
  bool collect(duration longest_wait, std::deque<metrics::slice>& complete);

  // For any thread.

  /// Ends the run. The first reason that is not empty becomes its failure.
  void stop(const std::string& reason = {});
  [[nodiscard]] bool stopped() const noexcept { return stopped_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::string failure();

 private:
  struct worker_state {
    std::deque<metrics::slice> slices;
    /// Set while it awaits the start.
    const io::executor* loop = nullptr;
    bool left = false;
  };

  [[nodiscard]] bool has_complete_slice() const;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<worker_state> workers_;
  bool started_ = false;
  std::size_t waiting_ = 0;
  std::size_t left_ = 0;
  time_point started_at_;
  std::atomic<bool> stopped_ = false;
  std::string failure_;
};

}  // namespace cowrk::engine
