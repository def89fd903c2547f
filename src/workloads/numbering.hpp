#pragma once

#include <cowrk/random.hpp>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "engine/worker.hpp"

// What goes on from one run of a command to the next, so that a repeat does not measure a server's cache.
namespace cowrk::workloads {

/// Numbers from zero up, which all threads take from. Those who ask with one key share it while any holds it.
class running_count {
 public:
  explicit running_count(const std::string& key);

  [[nodiscard]] std::uint64_t taken() const noexcept { return (*count_)->load(std::memory_order_relaxed); }
  /// The next of this shard's numbers.
  [[nodiscard]] std::uint64_t take(metrics::shard_id shard) const noexcept {
    return engine::partition_of(shard).at((*count_)->fetch_add(1, std::memory_order_relaxed));
  }
  /// Between runs: the numbers below `count` have been used some other way.
  void skip_to(std::uint64_t count) const noexcept {
    std::uint64_t known = taken();
    while (known < count && !(*count_)->compare_exchange_weak(known, count)) {
    }
  }

 private:
  std::shared_ptr<const std::unique_ptr<std::atomic<std::uint64_t>>> count_;
};

/// Deals out the rows of one --data file, each once before any comes again. A shard deals only its own.
class row_dealer {
 public:
  /// Dealers with one key go through the rows together.
  explicit row_dealer(const std::string& key);

  /// Before a run that takes the rows at random. `rows` are those of all shards.
  void shuffle(std::size_t rows, const engine::plan& run) const;
  /// The next row for that thread. From `rows` on, they have run out, and the thread's result says so.
  [[nodiscard]] std::uint64_t deal(std::size_t rows, engine::worker& thread) const;

  running_count count;

 private:
  /// Of this shard's rows. It is empty while they are in the file's order.
  std::shared_ptr<const std::unique_ptr<std::vector<std::uint32_t>>> order_;
};

}  // namespace cowrk::workloads
