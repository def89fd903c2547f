#pragma once

#include "client/occupancy.hpp"
#include "core/assert.hpp"
#include "io/executor.hpp"
#include "metrics/recorder.hpp"

namespace cowrk::client {

class request_tracker;

/// One thread's books: where figures go in each phase of the run, which batches are open, and how many more
/// requests may be sent.
class ledger {
 public:
  ledger(std::uint64_t quota, bool has_warmup, bool paced)
      : quota_(quota), has_warmup_(has_warmup), paced_(paced) {
    uncounted_.tail.refuse_all();
  }

  /// A user is active while it has a batch open, unless the workload points this elsewhere.
  const occupancy* active_users = &open_batches_;

  /// What is not counted goes to a recorder that nobody reads.
  metrics::recorder& recorder(bool counted) noexcept { return counted && !closed_ ? counted_ : uncounted_; }
  /// The run's figures, also once the books are closed.
  metrics::recorder& counted() noexcept { return counted_; }

  [[nodiscard]] bool paced() const noexcept { return paced_; }
  [[nodiscard]] bool has_warmup() const noexcept { return has_warmup_; }
  [[nodiscard]] time_point counting_from() const noexcept { return counting_from_; }
  void count_from(time_point start) noexcept {
    counting_from_ = start;
    counted_.outages.start(start);
    counted_.tail.silences.start(start);
  }

  /// How many more requests may be sent. It is zero once the books are closed.
  [[nodiscard]] std::uint64_t quota() const noexcept { return quota_; }
  void limit_quota(std::uint64_t requests) noexcept { quota_ = std::min(quota_, requests); }
  void take_quota(std::uint64_t requests) noexcept { quota_ -= std::min(quota_, requests); }

  [[nodiscard]] std::size_t open_batches() const noexcept { return open_batches_.count(); }
  /// Nothing is open, and nothing more may be sent.
  [[nodiscard]] bool is_finished() const noexcept { return quota_ == 0 && open_batches() == 0; }
  /// Notified when a batch ends and that becomes true.
  io::condition& finished() noexcept { return finished_; }

  /// Grows whenever some of a request or a response moves, even if none ends.
  [[nodiscard]] std::uint64_t progress() const noexcept { return progress_; }
  void note_progress() noexcept { ++progress_; }

  /// Brings into the run the warm-up's requests that are still open: they would hide a server that hangs.
  void adopt_open_warmup(time_point now);
  /// The same for streams, as soon as the warm-up ends: their events count from then, and so must their ends.
  void adopt_open_streams(time_point now);
  /// Accounts for whatever is still open, as of `end`. Nothing that happens later is counted.
  void close(time_point end);
  [[nodiscard]] bool is_closed() const noexcept { return closed_; }
  [[nodiscard]] time_point closed_at() const noexcept { return closed_at_; }

 private:
  friend request_tracker;

  void batch_opened(list_link& tracker, time_point now) noexcept {
    if (!tracker.linked()) trackers_.push_back(tracker);
    open_batches_.enter(now);
  }
  void batch_closed(time_point now) {
    COWRK_ASSERT(open_batches() > 0);
    open_batches_.leave(now);
    if (is_finished()) finished_.notify_all();
  }

  std::uint64_t quota_;
  occupancy open_batches_;
  std::uint64_t progress_ = 0;
  bool has_warmup_;
  bool paced_;
  bool closed_ = false;
  time_point counting_from_ = never;
  time_point closed_at_ = never;
  list_link trackers_;
  io::condition finished_;
  metrics::recorder counted_;
  metrics::recorder uncounted_;
};

}  // namespace cowrk::client
