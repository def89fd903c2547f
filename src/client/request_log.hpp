#pragma once

#include <cowrk/result.hpp>

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "metrics/outcome.hpp"

namespace cowrk::client {

/// Arrivals that have ended, on their way from a worker to the log's file.
struct log_block {
  struct entry {
    /// When its clock began, from the start of the run.
    duration start{};
    duration took{};
    /// Zero if there was no response.
    unsigned status = 0;
    unsigned redirects = 0;
    metrics::outcome outcome = metrics::outcome::good;
    bool was_answered = false;
    error cause;
    /// The sizes of its parts in `text`.
    std::uint32_t step = 0;
    std::uint32_t method = 0;
    std::uint32_t target = 0;
  };

  std::vector<entry> entries;
  std::string text;

  [[nodiscard]] std::size_t bytes() const noexcept { return entries.size() * sizeof(entry) + text.size(); }
};

/// Takes blocks from the workers, and never makes one wait for the file.
class request_log {
 public:
  /// A worker hands a block in when it has this size, and at each tick.
  static constexpr std::size_t block_size = 65536;
  static constexpr std::size_t most_queued = std::size_t{32} << 20U;

  /// Empties `block`, unless the queue is in use and this is not the last call.
  /// Returns how many entries it dropped because the queue is full.
  std::size_t offer(log_block& block, bool is_last = false) {
    if (block.entries.empty()) return 0;
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock && !is_last) return 0;
    if (!lock) lock.lock();
    if (queued_bytes_ >= most_queued) return std::exchange(block, {}).entries.size();
    queued_bytes_ += block.bytes();
    queue_.push_back(std::exchange(block, {}));
    return 0;
  }

  std::vector<log_block> take() {
    const std::lock_guard lock(mutex_);
    queued_bytes_ = 0;
    return std::exchange(queue_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<log_block> queue_;
  std::size_t queued_bytes_ = 0;
};

}  // namespace cowrk::client
