#pragma once

#include <memory>

#include "client/ledger.hpp"
#include "client/options.hpp"
#include "io/executor.hpp"

namespace cowrk::client {

/// All that the channels and trackers of one thread need from their surroundings.
struct context {
  io::executor& loop;
  const client::options& options;
  client::ledger& ledger;
  /// Where this thread starts in the rotation of addresses, so that threads spread evenly over them.
  std::uint64_t first_address = 0;
  /// How many batches this thread can have open at once.
  std::uint64_t users = 1;
  std::unique_ptr<net::tls_context> tls_once_needed;

  /// Made on first use, since loading OpenSSL costs time and memory.
  net::tls_context& tls() {
    if (!tls_once_needed) tls_once_needed = std::make_unique<net::tls_context>(options.network.tls);
    return *tls_once_needed;
  }

  [[nodiscard]] bool past_warmup() const {
    return !ledger.has_warmup() || loop.now() >= ledger.counting_from();
  }
  /// For what belongs to no request, such as a connect.
  [[nodiscard]] metrics::recorder& recorder_now() const { return ledger.recorder(past_warmup()); }
};

}  // namespace cowrk::client
