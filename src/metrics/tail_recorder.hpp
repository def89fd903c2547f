#pragma once

#include "metrics/tail.hpp"

namespace cowrk::metrics {

/// Gathers one thread's `tail_evidence`.
class tail_recorder {
 public:
  slowest_requests slowest;
  request_sample sample;
  silence_log silences;
  /// The requests that are open at the end, and have not timed out. Only some will enter the latency.
  slowest_requests waiting;
  std::vector<sampled_request> namers;
  /// How many batches the thread can have open at once.
  std::uint64_t users = 0;

  [[nodiscard]] bool takes(request_sample::lot drawn, std::uint64_t latency_us) const noexcept {
    return slowest.takes(latency_us) || sample.takes(drawn, latency_us);
  }
  /// For a recorder that nobody reads.
  void refuse_all() noexcept {
    slowest.refuse_all();
    sample.limit_lots(0);
  }
  void add(request_sample::lot drawn, sampled_request request);

  // These give the texts that they gave last if those are the same, as they mostly are.
  shared_text share_head(std::string_view head);
  std::shared_ptr<const sampled_request::names> share_names(const sampled_request::names& names);

  /// For arrivals that never left the backlog. Nothing is known of them that could set them apart.
  void add_backlog(const sampled_request& request, bool timed_out, std::uint64_t count);
  /// Takes those of `waiting` that have waited for longer than that.
  void enter_long_waits(std::uint64_t usual_us);
  /// `timed` is how many requests were offered to the sample.
  tail_evidence take(std::uint64_t timed);

 private:
  shared_text last_head_;
  std::shared_ptr<const sampled_request::names> last_names_;
};

}  // namespace cowrk::metrics
