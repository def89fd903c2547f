#include "io/xdp/tcp_stack.hpp"

#include <cerrno>

namespace cowrk::io::xdp {
namespace {

constexpr std::size_t smallest_buffer = 65536;
constexpr std::size_t largest_buffer = 4U << 20U;

std::uint32_t share_of(const link& frames, std::size_t connections) {
  const std::size_t share = frames.receive_capacity() / std::max<std::size_t>(connections, 1);
  return static_cast<std::uint32_t>(std::clamp(share, smallest_buffer, largest_buffer));
}

}  // namespace

tcp_connection& tcp_stack::open(socket_state& owner) {
  if (spare_.empty()) {
    spare_.push_back(&connections_.emplace_back());
    spare_.back()->index = static_cast<std::uint32_t>(connections_.size() - 1);
  }
  tcp_connection& connection = *spare_.back();
  spare_.pop_back();
  connection.socket = &owner;
  return connection;
}

int tcp_stack::connect(tcp_connection& connection, const path& way, sequence first) {
  if (connection.way != nullptr) return EISCONN;
  connection.port = link_->take_port(way);
  if (connection.port == 0) return EADDRNOTAVAIL;
  connection.way = &way;
  connection.snd_una = connection.snd_nxt = connection.snd_max = first;
  window_share_ = share_of(*link_, ++live_);
  if (live_ > buckets_.size() && buckets_.size() <= UINT16_MAX) {
    buckets_.assign(2 * buckets_.size(), nullptr);
    for (tcp_connection& each : connections_) {
      if (each.state != tcp_connection::phase::closed) add_to_buckets(each);
    }
  }
  connection.state = tcp_connection::phase::syn_sent;
  add_to_buckets(connection);
  want_output(connection);
  return 0;
}

void tcp_stack::add_to_buckets(tcp_connection& connection) {
  connection.next_in_bucket = std::exchange(bucket_of(connection.port), &connection);
}

std::size_t tcp_stack::send(tcp_connection& connection, std::string_view bytes) {
  const std::size_t window = std::min(connection.congestion.window(), connection.snd_wnd);
  const std::size_t limit = std::clamp(2 * window, smallest_buffer, largest_buffer);
  const std::size_t queued = connection.outgoing.size();
  // A writer that was woken for every segment would spend its time on that.
  if (queued + bytes.size() > limit && 4 * queued > 3 * limit) return 0;
  bytes = bytes.substr(0, limit - queued);
  if (connection.unacknowledged_segments > 0) connection.is_interactive = true;
  connection.outgoing.append(bytes);
  want_output(connection);
  return bytes.size();
}

void tcp_stack::consume(tcp_connection& connection, std::uint32_t count) {
  connection.unread.drop(count);
  if (connection.has_hung_up()) return;
  const std::uint32_t size = receive_buffer_size(connection);
  const std::uint32_t offered = connection.rcv_edge - connection.rcv_nxt;
  if (offered > size / 4 || connection.unread.size() > size / 2) return;
  connection.owe_ack();
  want_output(connection);
}

void tcp_stack::end_output(tcp_connection& connection) {
  if (connection.state != tcp_connection::phase::established) return;
  connection.output_ended = true;
  want_output(connection);
}

void tcp_stack::close(tcp_connection& connection) {
  connection.socket = nullptr;
  if (connection.state == tcp_connection::phase::closed) {
    recycle_if_unused(connection);
  } else if (connection.state == tcp_connection::phase::syn_sent) {
    // The kernel resets the server's answer, once the port is no longer ours.
    finish(connection, 0);
  } else {
    connection.must_reset = !connection.unread.empty();
    if (connection.fin_acknowledged)
      set_timer(connection, &tcp_connection::retransmit_at, now_ + close_timeout);
    end_output(connection);
  }
}

void tcp_stack::reset_all() {
  for (tcp_connection& each : connections_) {
    if (each.state == tcp_connection::phase::syn_sent) finish(each, ECONNABORTED);
    if (each.state != tcp_connection::phase::established) continue;
    each.must_reset = true;
    want_output(each);
  }
}

/// There is no TIME-WAIT: a port rests until all the others have been used, and the kernel answers for it.
void tcp_stack::finish(tcp_connection& connection, int failure) {
  tcp_connection** place = &bucket_of(connection.port);
  while (*place != &connection) place = &(*place)->next_in_bucket;
  *place = connection.next_in_bucket;
  link_->give_back_port(*connection.way, connection.port);
  window_share_ = share_of(*link_, --live_);
  timers_.remove(connection);
  connection.state = tcp_connection::phase::closed;
  connection.failure = failure;
  notify(connection);
  recycle_if_unused(connection);
}

void tcp_stack::recycle_if_unused(tcp_connection& connection) {
  if (connection.socket != nullptr || connection.awaits_output) return;
  connection = {.index = connection.index};
  spare_.push_back(&connection);
}

}  // namespace cowrk::io::xdp
