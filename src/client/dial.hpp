#pragma once

#include "client/route.hpp"
#include "metrics/recorder.hpp"
#include "net/stream.hpp"

namespace cowrk::engine {

class worker;

/// Opens `stream` along `way`: TCP, then a proxy's tunnel, then TLS. Times each part.
/// On failure the stream is closed and nothing is counted yet.
task<error> dial(worker& owner, route& way, net::stream& stream);

/// Counts failed connects, and spaces the attempts out so that a dead server cannot spin the thread.
class connect_backoff {
 public:
  io::waiter after_failure(worker& owner, step_index step, error cause);
  void after_success() noexcept { failures_ = 0; }

 private:
  unsigned failures_ = 0;
};

}  // namespace cowrk::engine
