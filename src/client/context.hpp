#pragma once

#include <functional>
#include <memory>

#include <cowrk/random.hpp>

#include "client/connection_mark.hpp"
#include "client/decoding_queue.hpp"
#include "client/held_heads.hpp"
#include "client/ledger.hpp"
#include "client/options.hpp"
#include "client/quic_setup.hpp"
#include "client/request_log.hpp"
#include "client/surplus_watch.hpp"
#include "io/executor.hpp"

namespace cowrk::client {

struct examination;

/// All that the channels and trackers of one thread need from their surroundings.
struct context {
  io::executor& loop;
  const client::options& options;
  client::ledger& ledger;
  /// Where this thread starts in the rotation of addresses, so that threads spread evenly over them.
  std::uint64_t first_address = 0;
  /// How many batches this thread can have open at once.
  std::uint64_t users = 1;
  metrics::shard_id shard;
  /// Whether it has connected to another server than the tested one.
  bool has_dialled_elsewhere = false;
  std::unique_ptr<net::tls_context> tls_once_needed;
  std::unique_ptr<wire::quic_client> quic_once_needed;
  /// What has not been handed to the request log yet.
  log_block unlogged;
  /// Kept for their memory.
  std::vector<std::shared_ptr<examination>> spare_examinations;
  decoding_queue decoding{loop};
  surplus_watch surplus;
  connection_register connections;
  held_heads heads;
  /// Decides which requests are sampled.
  random_source lots{1};
  /// Kept for its memory.
  metrics::sampled_request::names spare_names;

  /// Gives the head of the request that opens the next WebSocket. The workload sets it.
  std::function<std::string()> next_opening;
  /// Ends the whole run as a failure, for that reason.
  std::function<void(const std::string&)> end_run = [](const std::string& /*reason*/) {};

  /// Made on first use, since loading OpenSSL costs time and memory.
  net::tls_context& tls() {
    if (!tls_once_needed) tls_once_needed = std::make_unique<net::tls_context>(options.network.tls);
    return *tls_once_needed;
  }
  wire::quic_client& quic() {
    if (!quic_once_needed) quic_once_needed = make_quic_client(options);
    return *quic_once_needed;
  }

  [[nodiscard]] bool past_warmup() const {
    return !ledger.has_warmup() || loop.now() >= ledger.counting_from();
  }
  /// From the start of the counted time.
  [[nodiscard]] duration since_start(time_point then) const {
    return then > ledger.counting_from() ? then - ledger.counting_from() : duration{};
  }
  void hand_in_log(bool is_last = false) {
    if (options.log != nullptr)
      ledger.counted().totals.dropped_log_lines += options.log->offer(unlogged, is_last);
  }
  /// For what belongs to no request, such as a connect.
  [[nodiscard]] metrics::recorder& recorder_now() const { return ledger.recorder(past_warmup()); }
};

}  // namespace cowrk::client
