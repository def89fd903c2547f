#pragma once

#include <cowrk/result.hpp>

#include <array>
#include <memory>
#include <span>

#include "core/clock.hpp"
#include "metrics/named_samples.hpp"
#include "metrics/outages.hpp"
#include "metrics/slice.hpp"
#include "metrics/tail_recorder.hpp"
#include "metrics/value_names.hpp"

namespace cowrk::metrics {

/// The index of a step or a target.
using step_index = std::uint16_t;
inline constexpr step_index no_step = UINT16_MAX;

enum class error_kind : std::uint8_t { connect, read, write, timeout };

/// What an arrival waits for first. Each kind includes those before it.
enum class awaited : std::uint8_t { response, event, token };

/// What an arrival belongs to, beside the run.
struct arrival_owners {
  step_index step = no_step;
  /// Indexes in the recorder's `transactions`.
  std::span<const std::size_t> transactions;
  /// For one that is never sent, if its step waits for more than the run's requests all do.
  awaited awaits = awaited::response;
};

/// For what is counted once an arrival's group is known.
struct step_and_group {
  step_index step = no_step;
  step_index group = no_step;
};

/// One thread's statistics.
class recorder {
 public:
  /// Simple counters are added to in place. The rest goes through the functions below.
  run_result totals;
  outage_log outages;
  /// Null without --group-by. Its steps are the groups, so that those have all the figures of a step.
  std::unique_ptr<recorder> groups;
  tail_recorder tail;
  failure_sampler failures;
  named_samples transactions;
  named_samples own_metrics;
  /// By index. The workload fills it in.
  std::vector<std::string> step_names;
  /// This decides which timings an arrival that is never sent enters, beside the latency.
  awaited all_await = awaited::response;
  /// Of the model streams that have ended. Their ratio tells how many tokens an open stream has had.
  double ended_tokens = 0;
  std::uint64_t ended_outputs = 0;
  /// Of those that had no time for hidden tokens. Their ratio tells how finely the server's tokenizer cuts.
  std::uint64_t proven_tokens = 0;
  std::uint64_t proven_pieces = 0;
  /// The longest that a stream has taken to meet its expectations.
  duration slowest_to_meet{};
  bool has_asked_for_tokens = false;

  [[nodiscard]] std::string_view name_of(step_index step) const {
    return step < step_names.size() ? std::string_view(step_names[step]) : std::string_view();
  }

  /// Applies `change` to the run's tally, and to the step's if there is one.
  template <class Change>
  void count(step_index step, Change change) {
    change(static_cast<tally&>(totals));
    if (step != no_step) change(tally_of(step));
  }

  template <class Change>
  void count(step_and_group parts, Change change) {
    count(parts.step, change);
    if (groups) groups->count(parts.group, change);
  }
  /// An empty value is none.
  step_index group_named(std::string_view value) {
    return static_cast<step_index>(group_names_.index_of(value.empty() ? no_value : value));
  }
  [[nodiscard]] std::size_t names_from_servers() const noexcept {
    return group_names_.all().size() + server_timing_names_.all().size();
  }
  void server_timing(std::string_view name, duration span);

  /// A status of zero is a reply that has none, as in raw TCP.
  void response(step_index step, unsigned status, std::uint64_t weight = 1) {
    statuses_[status] += weight;
    count(step, [&](tally& tally) { tally.requests.responses += weight; });
    if (step != no_step && status != 0) tally_of(step).status[static_cast<int>(status)] += weight;
  }

  /// Gives arrivals their outcome. `status` is their last, or zero.
  [[gnu::always_inline]] void settle(const arrival_owners& owners, ending how, bool timed_out,
                                     unsigned status, std::uint64_t weight = 1) {
    const outcome which = outcome_of(how, timed_out);
    totals.outcomes[which] += weight;
    if (which == outcome::good) good_statuses_[status] += weight;
    if (which != outcome::good || owners.step != no_step || !owners.transactions.empty())
      settle_parts(owners, which, timed_out, status, weight);
  }

  /// For a wrong response or an exception. `cause` may be empty.
  void count_other_error(step_index step, std::uint64_t error_counts::* counter, error cause,
                         std::uint64_t weight);

  void good_response(step_index step, time_point now) {
    outages.note_good_response(now);
    if (step != no_step) activity_of(step).last_good = now;
  }
  /// At the thread's `end`: a request that began at `from` is still open.
  void note_open(step_index step, time_point from, time_point end);

  [[gnu::always_inline]] void latency(step_index step, duration span, std::uint64_t weight = 1) {
    slice_latency_.record(to_microseconds(span), weight);
    if (step != no_step) step_response_latency(step, to_microseconds(span), weight);
  }

  /// The time that a request had waited when it timed out for good.
  void unanswered_latency(step_index step, duration waited, std::uint64_t weight = 1);
  /// A request that is open at the end, and has not timed out. Whether it enters the latency is decided
  /// later.
  void note_wait(step_index step, duration waited, std::uint64_t weight = 1) {
    waits_.push_back({&tally::latency, step, to_microseconds(waited), weight});
  }
  /// Arrivals that are still in the backlog at the end.
  /// If they have `timed_out`, only the run has counted that so far. `due` is from the start of the run.
  void settle_backlog(const arrival_owners& owners, bool timed_out, duration due, duration waited,
                      std::uint64_t weight);

  /// Adds to one of the `stream_timings`.
  void time_stream(timing which, step_index step, duration span, std::uint64_t weight = 1) {
    if (!slice_streams_) slice_streams_ = std::make_unique<tally>();
    ((*slice_streams_).*which).record(to_microseconds(span), weight);
    if (step != no_step) (tally_of(step).*which).record(to_microseconds(span), weight);
  }
  void time_stream(timing which, step_and_group parts, duration span) {
    time_stream(which, parts.step, span);
    if (groups) groups->time_stream(which, parts.group, span);
  }
  /// A wait for an event that never came. Unless it `timed_out`, whether it counts is decided later.
  void note_stream_wait(timing which, step_index step, duration waited, bool timed_out,
                        std::uint64_t weight = 1);
  void note_stream_wait(timing which, step_and_group parts, duration waited, bool timed_out) {
    note_stream_wait(which, parts.step, waited, timed_out);
    if (groups) groups->note_stream_wait(which, parts.group, waited, timed_out);
  }

  void count_error(step_index step, error_kind kind, error cause, std::uint64_t weight = 1);
  /// For a read error that belongs to no arrival.
  void count_stray_error(step_index step, error cause);
  /// For arrivals that have now waited for the timeout.
  void count_timeouts(step_index step, std::uint64_t weight = 1);
  /// For those that the run's tally has already, but that were counted before their step was known.
  void attribute_timeouts(step_index step, std::uint64_t weight = 1);

  /// What has happened since the last call.
  slice cut_slice(double start_s, double end_s);
  /// After the last slice: adds the latencies of the responses alone to `into`.
  void add_answered_to(histogram& into) const;
  /// Finds the steps that had stopped answering at the end.
  void judge_silent_steps();
  /// Puts the waits that are longer than `usual_us` into that timing, and into `entered`.
  void enter_long_waits(timing which, std::uint64_t usual_us, histogram& entered);
  /// Whether every arrival has its outcome, in the run and in each step.
  [[nodiscard]] bool is_balanced() const;

  /// Call after the last slice. Steps come in the order of their indexes.
  run_result take_result();

 private:
  void step_response_latency(step_index step, std::uint64_t microseconds, std::uint64_t weight);
  void step_latency(step_index step, std::uint64_t microseconds, std::uint64_t weight);
  void settle_parts(const arrival_owners& owners, outcome which, bool timed_out, unsigned status,
                    std::uint64_t weight);
  void cut_steps(slice& cut);
  void count_backlog(const arrival_owners& owners, bool timed_out, duration waited, std::uint64_t weight);
  std::vector<step> take_groups();

  tally& tally_of(step_index step) {
    if (step >= totals.steps.size()) [[unlikely]]
      totals.steps.resize(step + 1U);
    return totals.steps[step];
  }

  struct activity {
    time_point last_good;
    std::uint64_t slowest_response_us = 0;
    duration silence_at_end{};
    std::uint64_t open_at_end = 0;
    tally already_cut;
    std::deque<slice::weighted_latency> slice_latencies_us;
  };

  activity& activity_of(step_index step) {
    if (step >= activities_.size()) [[unlikely]]
      activities_.resize(step + 1U);
    return activities_[step];
  }

  struct wait {
    timing which;
    step_index step;
    std::uint64_t microseconds;
    std::uint64_t weight;
  };

  histogram slice_latency_;
  /// Null until a stream is timed.
  std::unique_ptr<tally> slice_streams_;
  std::array<std::uint64_t, 1000> statuses_{};
  std::array<std::uint64_t, 1000> good_statuses_{};
  slice already_cut_;
  histogram unanswered_;
  std::vector<wait> waits_;
  std::deque<activity> activities_;
  value_names group_names_;
  value_names server_timing_names_;
  /// How many of the latencies are of arrivals that never left the backlog.
  std::uint64_t timed_backlog_ = 0;
};

}  // namespace cowrk::metrics
