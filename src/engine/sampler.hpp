#pragma once

#include "client/ledger.hpp"
#include "engine/coordinator.hpp"
#include "engine/plan.hpp"

namespace cowrk::engine {

/// How often a thread samples its rate, and looks after its part of the run.
inline constexpr duration sample_period = std::chrono::milliseconds(100);

/// Intervals are handed to the main thread in this many slices, so that it hears once in each update period.
std::int64_t slices_per_interval(const plan& run);

/// Samples one thread's rate, and cuts its figures into slices for the main thread.
class sampler {
 public:
  sampler(const plan& run, client::ledger& books, coordinator& receiver, std::size_t worker)
      : plan_(run), books_(books), figures_(books.counted()), receiver_(receiver), worker_(worker) {}

  void start(time_point counting_from) noexcept {
    counting_from_ = sampled_at_ = users_recorded_until_ = counting_from;
  }
  /// When `sample` next has something to do.
  [[nodiscard]] time_point next_due() const { return std::min(sampled_at_ + sample_period, slice_end()); }
  void sample(time_point now);
  /// Nothing more is sent, so the rate from now on is no sample of the thread's.
  void start_drain(time_point now);
  /// Hands in the rest. An overrun past `planned_end` joins the last slice.
  void finish(time_point end, time_point planned_end);

 private:
  void sample_rate(time_point now);
  void measure_users(time_point now);
  void record_users(time_point until);
  [[nodiscard]] time_point slice_end() const;
  void publish_slice(time_point end, bool is_last = false);

  const plan& plan_;
  const client::ledger& books_;
  metrics::recorder& figures_;
  coordinator& receiver_;
  std::size_t worker_;
  time_point counting_from_;
  time_point sampled_at_;
  /// The mean number of active users between the last two readings.
  double mean_users_ = 0;
  time_point users_read_at_;
  std::uint64_t users_reading_ = 0;
  time_point users_recorded_until_;
  bool is_draining_ = false;
  std::uint64_t sampled_responses_ = 0;
  std::int64_t slices_cut_ = 0;
  double sliced_until_s_ = 0;
};

}  // namespace cowrk::engine
