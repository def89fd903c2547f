#pragma once

#include "sim/arrival_view.hpp"

namespace cowrk::sim {

/// A request that counts, or an attempt to connect, as far as outages care.
struct attempt {
  /// `quiet` is a stream's wait for its next event.
  enum class ending : std::uint8_t { good, bad_status, failure, open, quiet };

  time_point from;
  time_point until;
  ending how;
  /// Tells apart those that end at one instant.
  std::size_t order = SIZE_MAX;
};

struct thread_attempts {
  time_point start;
  time_point end;
  std::vector<attempt> attempts;
  /// The first good response in the counted time to a request that was sent before it, and does not count.
  time_point first_from_warmup = never;
  bool has_model_streams = false;
};

/// How long a silence may be without being an outage.
struct usual_silences {
  duration at_start;
  duration at_end;
  duration timeout;
  duration in_stream;
};

thread_attempts attempts_of(const trial& what, const history& past, const std::vector<arrival_view>& views);

/// For `in_stream`, from the run's timings before their long waits are entered.
duration usual_quiet(const metrics::tally& run, const std::vector<thread_attempts>& threads);

/// The steps that are out at the thread's end, and for how long.
std::map<std::string, duration> silent_steps(const trial& what, const history& past,
                                             const std::vector<arrival_view>& views);

/// How long the server was out, by the rule of docs/results.md.
duration outage_of(std::vector<thread_attempts> threads, const usual_silences& usual);

}  // namespace cowrk::sim
