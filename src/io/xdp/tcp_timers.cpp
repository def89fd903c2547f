// Retransmission, window probes, delayed ACKs, and giving up.

#include <cerrno>

#include "io/xdp/tcp_stack.hpp"

namespace cowrk::io::xdp {
namespace {

// As Linux has them.
constexpr unsigned syn_retries = 6;
constexpr unsigned data_retries = 15;

/// It fits IPv6's smallest MTU.
constexpr std::uint16_t safe_segment_size = 1220;

}  // namespace

void tcp_stack::move_timer(tcp_connection& connection, time_point due) {
  timers_.remove(connection);
  connection.deadline = due;
  if (due != never) timers_.add(connection);
}

void tcp_stack::run_timers() {
  while (timers_.earliest() <= now_) {
    auto& connection = static_cast<tcp_connection&>(timers_.top());
    if (connection.acknowledge_at <= now_) {
      connection.acknowledge_at = never;
      connection.is_interactive = false;
      want_output(connection);
    }
    const bool has_timed_out = connection.retransmit_at <= now_;
    if (has_timed_out) connection.retransmit_at = never;
    move_timer(connection, std::min(connection.retransmit_at, connection.acknowledge_at));
    if (has_timed_out) on_retransmit_timeout(connection);
  }
}

void tcp_stack::on_retransmit_timeout(tcp_connection& connection) {
  const bool is_connecting = connection.state == tcp_connection::phase::syn_sent;
  if (++connection.silent_timeouts > (is_connecting ? syn_retries : data_retries)) {
    finish(connection, ETIMEDOUT);
    return;
  }
  want_output(connection);
  // Nobody else would end a closed connection whose server neither reads nor closes.
  if (connection.socket == nullptr && (connection.fin_acknowledged || connection.backoffs == data_retries)) {
    connection.must_reset = true;
    return;
  }
  if (connection.backoffs < data_retries) ++connection.backoffs;
  connection.snd_nxt = connection.snd_una;
  connection.must_retransmit_first = false;
  connection.round_trip.on_retransmit();
  if (is_connecting) return;
  if (connection.snd_wnd == 0 && !connection.outgoing.empty()) {
    connection.must_probe = true;
    return;
  }
  connection.congestion.on_timeout(connection.snd_max, connection.in_flight());
  // Some routers drop a packet that is too large without a word.
  if (connection.backoffs == 3)
    connection.segment_size = std::min(connection.segment_size, safe_segment_size);
}

}  // namespace cowrk::io::xdp
