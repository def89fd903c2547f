// What a connection sends. Each function here returns false if the link or the budget had no room for it all.

#include <cerrno>

#include "io/xdp/tcp_stack.hpp"

namespace cowrk::io::xdp {
namespace {

/// The number for a segment without data. The server drops one from beyond its window.
sequence next_acceptable(const tcp_connection& connection) {
  return connection.snd_una + std::min(connection.in_flight(), connection.snd_wnd);
}

}  // namespace

void tcp_stack::output(std::size_t most) {
  output_budget_ = most;
  while (has_output() && output_budget_ > 0) {
    tcp_connection& connection = *awaiting_output_.front();
    awaiting_output_.pop_front();
    connection.awaits_output = false;
    if (connection.state == tcp_connection::phase::closed) {
      recycle_if_unused(connection);
    } else if (!output_for(connection)) {
      want_output(connection);
    }
  }
}

bool tcp_stack::output_for(tcp_connection& connection) {
  if (connection.state == tcp_connection::phase::syn_sent) return output_syn(connection);
  if (!output_data(connection)) return false;
  if (connection.must_reset) [[unlikely]] {
    if (!emit_ack(connection, next_acceptable(connection), tcp_header::rst)) return false;
    finish(connection, ECONNABORTED);
    return true;
  }
  if (!output_acks(connection)) return false;
  if (connection.fin_acknowledged && connection.fin_received) finish(connection, 0);
  return true;
}

bool tcp_stack::output_syn(tcp_connection& connection) {
  if (connection.snd_nxt != connection.snd_una) return true;
  const std::size_t mss = connection.way->mtu - header_size(*connection.way);
  const std::array<char, 12> options{tcp_options::mss,
                                     4,
                                     static_cast<char>(mss >> 8U),
                                     static_cast<char>(mss),
                                     tcp_options::padding,
                                     tcp_options::window_scale,
                                     3,
                                     own_window_shift,
                                     tcp_options::padding,
                                     tcp_options::padding,
                                     tcp_options::sack_permitted,
                                     2};
  if (!emit(connection, {.seq = connection.snd_una,
                         .flags = tcp_header::syn,
                         .window = UINT16_MAX,
                         .options = {options.data(), options.size()}}))
    return false;
  if (connection.in_flight() == 0) {
    connection.round_trip.on_send(connection.snd_una + 1, now_);
  } else {
    ++retransmissions_;
  }
  connection.snd_nxt = connection.snd_max = connection.snd_una + 1;
  restart_retransmit_timer(connection);
  return true;
}

bool tcp_stack::output_data(tcp_connection& connection) {
  const std::uint32_t queued = connection.outgoing.size();
  if (connection.must_retransmit_first) [[unlikely]] {
    const auto size = std::min({connection.in_flight(), queued, std::uint32_t{connection.segment_size}});
    if (!emit_data(connection, 0, size, size == queued && connection.in_flight() > queued)) return false;
    connection.must_retransmit_first = false;
  }
  const std::uint32_t window = std::min(connection.congestion.window(), connection.snd_wnd);
  const bool owes_fin = connection.output_ended && !connection.fin_acknowledged && !connection.must_reset;
  for (std::uint32_t sent = connection.snd_nxt - connection.snd_una; sent < queued + (owes_fin ? 1 : 0);
       sent = connection.snd_nxt - connection.snd_una) {
    const auto size =
        std::min({queued - sent, window - std::min(window, sent), std::uint32_t{connection.segment_size}});
    const bool is_last = sent + size == queued;
    // A sliver of window waits for the ACK that will widen it.
    if (!is_last && (size == 0 || (size < connection.segment_size && sent > 0))) {
      if (connection.retransmit_at == never) restart_retransmit_timer(connection);
      break;
    }
    if (!emit_data(connection, sent, size, is_last && owes_fin)) return false;
    connection.snd_nxt += size + (is_last && owes_fin ? 1 : 0);
  }
  return true;
}

bool tcp_stack::output_acks(tcp_connection& connection) {
  if (connection.must_probe) [[unlikely]] {
    // An old number makes the server answer, with its window.
    if (!emit_ack(connection, connection.snd_una - 1)) return false;
    connection.must_probe = false;
  }
  if (connection.unacknowledged_segments > 0) {
    if (!connection.is_interactive) {
      connection.owe_ack();
    } else if (connection.acknowledge_at == never) {
      set_timer(connection, &tcp_connection::acknowledge_at, now_ + ack_delay);
    }
  }
  if (connection.acks_owed == 0) return true;
  const std::string sack =
      connection.beyond_gap && connection.sends_sack ? connection.beyond_gap->sack_option() : std::string();
  for (std::uint8_t owed = connection.acks_owed; owed > 0; connection.acks_owed = --owed) {
    if (!emit_ack(connection, next_acceptable(connection), 0, {}, sack)) return false;
  }
  return true;
}

bool tcp_stack::emit_data(tcp_connection& connection, std::uint32_t offset, std::uint32_t size,
                          bool with_fin) {
  const sequence start = connection.snd_una + offset;
  const unsigned flags =
      (offset + size == connection.outgoing.size() ? tcp_header::psh : 0) | (with_fin ? tcp_header::fin : 0);
  if (!emit_ack(connection, start, static_cast<std::uint8_t>(flags),
                connection.outgoing.bytes().substr(offset, size)))
    return false;
  const sequence end = start + size + (with_fin ? 1 : 0);
  if (start == connection.snd_max) {
    connection.round_trip.on_send(end, now_);
  } else {
    connection.round_trip.on_retransmit();
    ++retransmissions_;
  }
  if (distance(connection.snd_max, end) > 0) connection.snd_max = end;
  if (connection.retransmit_at == never || offset == 0) restart_retransmit_timer(connection);
  return true;
}

bool tcp_stack::emit_ack(tcp_connection& connection, sequence seq, std::uint8_t flags,
                         std::string_view payload, std::string_view options) {
  const std::uint32_t size = receive_buffer_size(connection);
  const std::uint32_t room = size - std::min(size, connection.unread.size());
  std::uint32_t window = connection.rcv_edge - connection.rcv_nxt;
  // It never shrinks, and it opens by no less than a segment.
  if (room >= window + connection.segment_size) window = room >> connection.rcv_shift << connection.rcv_shift;
  const tcp_header header{.seq = seq,
                          .acknowledged = connection.rcv_nxt,
                          .flags = static_cast<std::uint8_t>(flags | tcp_header::ack),
                          .window = static_cast<std::uint16_t>(window >> connection.rcv_shift),
                          .options = options};
  if (!emit(connection, header, payload)) return false;
  if (distance(connection.rcv_edge, connection.rcv_nxt + window) > 0)
    connection.rcv_edge = connection.rcv_nxt + window;
  // Only a segment without data tells the server of a gap.
  if (!connection.beyond_gap) connection.acks_owed = 0;
  connection.unacknowledged_segments = 0;
  connection.acknowledge_at = never;
  return true;
}

bool tcp_stack::emit(const tcp_connection& connection, tcp_header header, std::string_view payload) {
  char* const frame = output_budget_ > 0 ? link_->begin_frame(*connection.way) : nullptr;
  if (frame == nullptr) {
    output_budget_ = 0;
    return false;
  }
  --output_budget_;
  header.local_port = connection.port;
  link_->end_frame(write_segment(frame, *connection.way, header, payload));
  return true;
}

}  // namespace cowrk::io::xdp
