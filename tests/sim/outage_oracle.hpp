#pragma once

#include "sim/history.hpp"

namespace cowrk::sim {

/// A request that counts, or an attempt to connect, as far as outages care.
struct attempt {
  enum class ending : std::uint8_t { good, bad_status, failure, open };

  time_point from;
  time_point until;
  ending how;
};

struct thread_attempts {
  time_point start;
  time_point end;
  std::vector<attempt> attempts;
  /// The first good response in the counted time to a request that was sent before it, and does not count.
  time_point first_from_warmup = never;
};

/// How long the server was out, by the rule of docs/results.md.
duration outage_of(std::vector<thread_attempts> threads, duration usual_opening, duration usual_silence);

}  // namespace cowrk::sim
