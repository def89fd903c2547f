// What a segment from the server does to its connection (RFC 9293, with the checks of RFC 5961).

#include <cerrno>

#include "io/xdp/tcp_stack.hpp"

namespace cowrk::io::xdp {
namespace {

constexpr std::uint8_t most_duplicate_acks = 16;

std::uint16_t segment_size_for(const path& way, const tcp_options& offered) {
  const std::size_t assumed = way.is_ipv6 ? 1220 : 536;
  const std::size_t theirs = offered.largest_segment != 0 ? offered.largest_segment : assumed;
  return static_cast<std::uint16_t>(std::min(std::max<std::size_t>(theirs, 48), way.mtu - header_size(way)));
}

}  // namespace

void tcp_stack::input(std::span<const std::string_view> frames) {
  // With thousands of connections, each step from a port to its reader misses the cache. Taking one step at a
  // time for the whole batch lets those misses overlap.
  std::size_t count = 0;
  for (const std::string_view frame : frames) {
    if (!parse_segment(frame, batch_[count])) [[unlikely]] {
      if (const std::optional<delivery_failure> notice = parse_delivery_failure(frame))
        input_failure(*notice);
      continue;
    }
    const auto* const likely = reinterpret_cast<const char*>(bucket_of(batch_[count++].local_port));
    for (std::size_t at = 0; likely != nullptr && at < sizeof(tcp_connection); at += 64)
      __builtin_prefetch(likely + at, 1);
  }
  const std::span<const segment> segments(batch_.data(), count);
  for (const segment& in : segments) {
    const tcp_connection* const likely = bucket_of(in.local_port);
    if (likely == nullptr) continue;
    __builtin_prefetch(likely->socket, 1);
    __builtin_prefetch(likely->outgoing.bytes().data(), 1);
  }
  for (const segment& in : segments) {
    const tcp_connection* const likely = bucket_of(in.local_port);
    if (likely != nullptr && likely->socket != nullptr) __builtin_prefetch(likely->socket->reader, 1);
  }
  for (const segment& in : segments) input_segment(in);
}

tcp_connection* tcp_stack::find(std::string_view addresses, std::uint16_t server_port,
                                std::uint16_t local_port) {
  tcp_connection* found = bucket_of(local_port);
  while (found != nullptr && (found->port != local_port || found->way->server_port != server_port ||
                              found->way->addresses() != addresses))
    found = found->next_in_bucket;
  return found;
}

void tcp_stack::input_failure(const delivery_failure& notice) {
  tcp_connection* const found =
      find({notice.addresses.data(), notice.addresses_size}, notice.server_port, notice.local_port);
  if (found == nullptr || notice.seq - found->snd_una >= found->in_flight()) return;
  if (notice.cause != EMSGSIZE) {
    // A route may come back, so a connection that is made goes on trying.
    if (found->state == tcp_connection::phase::syn_sent) finish(*found, notice.cause);
    return;
  }
  const std::size_t fitting = std::max(notice.mtu, 552U) - header_size(*found->way);
  if (fitting >= found->segment_size) return;
  segment_limits_[found->way->number] = found->segment_size = static_cast<std::uint16_t>(fitting);
  found->snd_nxt = found->snd_una;
  want_output(*found);
}

void tcp_stack::input_segment(const segment& in) {
  tcp_connection* const found = find(in.addresses, in.server_port, in.local_port);
  if (found == nullptr || found->must_reset) return;
  tcp_connection& connection = *found;
  if (connection.state == tcp_connection::phase::syn_sent) [[unlikely]] {
    input_while_connecting(connection, in);
    return;
  }
  if (in.has(tcp_header::rst)) [[unlikely]] {
    input_reset(connection, in);
    return;
  }
  if (!in.has(tcp_header::ack)) return;

  const std::int64_t start = distance(connection.rcv_nxt, in.seq);
  const bool is_in_window = start + static_cast<std::int64_t>(in.payload.size()) >= 0 &&
                            start <= distance(connection.rcv_nxt, connection.rcv_edge);
  if (!is_in_window || in.has(tcp_header::syn) || distance(connection.snd_max, in.acknowledged) > 0) {
    connection.owe_ack();
  } else {
    input_ack(connection, in);
    if (!in.payload.empty() || in.has(tcp_header::fin)) input_data(connection, in);
  }
  want_output(connection);
}

void tcp_stack::input_while_connecting(tcp_connection& connection, const segment& in) {
  if (!in.has(tcp_header::ack) || connection.in_flight() == 0) return;
  if (in.acknowledged != connection.snd_max) {
    if (in.has(tcp_header::rst)) return;
    // The server still knows an earlier connection from this port. A reset clears the way for the next SYN.
    output_budget_ = 1;
    emit(connection, {.seq = in.acknowledged, .flags = tcp_header::rst});
    if (connection.backoffs == 0)
      set_timer(connection, &tcp_connection::retransmit_at, now_ + std::chrono::milliseconds(10));
    return;
  }
  if (in.has(tcp_header::rst)) {
    finish(connection, ECONNREFUSED);
    return;
  }
  if (!in.has(tcp_header::syn)) return;

  const tcp_options offered = parse_options(in.options);
  connection.state = tcp_connection::phase::established;
  connection.segment_size = segment_size_for(*connection.way, offered);
  if (const auto limit = segment_limits_.find(connection.way->number); limit != segment_limits_.end())
    connection.segment_size = std::min(connection.segment_size, limit->second);
  connection.snd_shift = offered.window_shift.value_or(0);
  connection.rcv_shift = offered.window_shift ? own_window_shift : 0;
  connection.sends_sack = offered.permits_sack;
  connection.snd_una = connection.snd_nxt = in.acknowledged;
  connection.snd_wnd = in.window;
  connection.snd_wl1 = in.seq;
  connection.rcv_nxt = in.seq + 1;
  connection.rcv_edge = connection.rcv_nxt + UINT16_MAX;
  connection.congestion.start(connection.segment_size);
  connection.round_trip.on_ack(in.acknowledged, now_);
  connection.retransmit_at = never;
  connection.backoffs = connection.silent_timeouts = 0;
  connection.owe_ack();
  want_output(connection);
  notify(connection);
}

void tcp_stack::input_reset(tcp_connection& connection, const segment& in) {
  const std::int32_t start = distance(connection.rcv_nxt, in.seq);
  if (start == 0 || (start == -1 && connection.fin_received)) {
    finish(connection, connection.fin_received ? EPIPE : ECONNRESET);
  } else if (start > 0 && start <= distance(connection.rcv_nxt, connection.rcv_edge)) {
    // If it was the server's, this brings another with the exact number.
    connection.owe_ack();
    want_output(connection);
  }
}

void tcp_stack::input_ack(tcp_connection& connection, const segment& in) {
  const std::int32_t advance = distance(connection.snd_una, in.acknowledged);
  if (advance < 0) return;
  connection.silent_timeouts = 0;
  const std::uint32_t former_window = connection.snd_wnd;
  if (advance > 0 || distance(connection.snd_wl1, in.seq) >= 0) {
    connection.snd_wnd = std::uint32_t{in.window} << connection.snd_shift;
    connection.snd_wl1 = in.seq;
  }
  const std::uint32_t in_flight = connection.in_flight();
  if (advance == 0) {
    if (former_window == 0 && connection.snd_wnd > 0 && !connection.outgoing.empty()) {
      connection.backoffs = 0;
      connection.retransmit_at = never;
      connection.snd_nxt = connection.snd_una;
    }
    const bool is_bare =
        in.payload.empty() && !in.has(tcp_header::fin) && connection.snd_wnd == former_window;
    if (in_flight > 0 && connection.snd_wnd > 0 && (is_bare || parse_options(in.options).has_sack_blocks) &&
        connection.congestion.on_duplicate_ack(connection.snd_max, in_flight))
      connection.must_retransmit_first = true;
    return;
  }

  const auto newly = static_cast<std::uint32_t>(advance);
  connection.fin_acknowledged = newly > connection.outgoing.size();
  connection.outgoing.drop(std::min(newly, connection.outgoing.size()));
  connection.snd_una = in.acknowledged;
  if (distance(connection.snd_nxt, connection.snd_una) > 0) connection.snd_nxt = connection.snd_una;
  connection.round_trip.on_ack(in.acknowledged, now_);
  connection.must_retransmit_first = connection.congestion.on_ack(in.acknowledged, newly, in_flight);
  connection.backoffs = 0;
  connection.retransmit_at = never;
  if (connection.in_flight() > 0) restart_retransmit_timer(connection);
  if (connection.fin_acknowledged && connection.socket == nullptr)
    set_timer(connection, &tcp_connection::retransmit_at, now_ + close_timeout);
  notify(connection);
}

void tcp_stack::input_data(tcp_connection& connection, const segment& in) {
  const std::int32_t start = distance(connection.rcv_nxt, in.seq);
  const auto gap = static_cast<std::uint32_t>(std::max(start, 0));
  const std::string_view fresh = in.payload.substr(static_cast<std::size_t>(std::max(-start, 0)));
  const std::string_view fitting = fresh.substr(0, connection.rcv_edge - connection.rcv_nxt - gap);
  bool ends_stream = in.has(tcp_header::fin) && fitting.size() == fresh.size();
  if (connection.fin_received || (fitting.empty() && !ends_stream)) {
    connection.owe_ack();
    return;
  }
  if (connection.socket == nullptr && !fitting.empty()) {
    connection.must_reset = true;
    return;
  }
  if (gap > 0) {
    if (!connection.beyond_gap) {
      connection.beyond_gap = std::make_unique<reassembly>();
      ++receive_gaps_;
    }
    connection.beyond_gap->add(in.seq, fitting, ends_stream);
    if (connection.acks_owed < most_duplicate_acks) ++connection.acks_owed;
    return;
  }

  accept(connection, fitting);
  if (connection.beyond_gap && !ends_stream) [[unlikely]] {
    accept(connection, connection.beyond_gap->take(connection.rcv_nxt));
    ends_stream = connection.beyond_gap->ends_at(connection.rcv_nxt);
    if (connection.beyond_gap->empty()) connection.beyond_gap.reset();
    connection.acks_owed = 1;
  }
  if (ends_stream) {
    connection.fin_received = true;
    connection.rcv_edge = ++connection.rcv_nxt;
    connection.beyond_gap.reset();
  }
  if (++connection.unacknowledged_segments >= 2 || ends_stream || fitting.size() < fresh.size())
    connection.owe_ack();
  notify(connection);
}

void tcp_stack::accept(tcp_connection& connection, std::string_view bytes) {
  connection.rcv_nxt += static_cast<sequence>(bytes.size());
  if (bytes.empty() || connection.socket == nullptr) return;
  if (connection.unread.empty()) bytes.remove_prefix(listener_.deliver(connection, bytes));
  if (!bytes.empty()) connection.unread.append(bytes);
}

}  // namespace cowrk::io::xdp
