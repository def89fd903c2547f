#include "sim/network.hpp"

#include <cerrno>

#include "core/assert.hpp"

namespace cowrk::sim {

bool network::step(time_point until) {
  // On a tie the client's timer comes first.
  if (agenda_.empty() || agenda_.begin()->first >= until) {
    COWRK_ASSERT(until != never);
    now_ = until;
    return false;
  }
  auto next = agenda_.extract(agenda_.begin());
  now_ = next.key();
  next.mapped()();
  return true;
}

void link::to_server(std::function<void()> arrival) {
  last_at_server_ =
      std::max(last_at_server_, net.now() + net.between(net.conditions.delay, 2 * net.conditions.delay));
  net.at(last_at_server_, std::move(arrival));
}

void link::to_client(std::function<void()> arrival) {
  last_at_client_ =
      std::max(last_at_client_, net.now() + net.between(net.conditions.delay, 2 * net.conditions.delay));
  // Every segment acknowledges what had arrived when it left.
  net.at(last_at_client_, [this, arrival = std::move(arrival), acknowledges = arrived_] {
    if (socket == nullptr || reset_arrived_) return;
    acknowledged_ = acknowledges;
    arrival();
    net.wake(*this);
  });
}

std::size_t link::segment_size(std::size_t left) {
  const std::size_t longest = net.conditions.longest_segment;
  // Tiny pieces of a large body would only cost time.
  return longest == 0 ? left : std::min<std::size_t>(left, 1 + net.random() % std::max(longest, left / 2));
}

void link::connect(std::size_t origin) {
  net.note(event_kind::connect_started, id, 0, origin);
  to_server([this, origin] {
    host& server = *net.hosts.at(origin);
    const host::greeting greeting = server.on_connect();
    if (greeting == host::greeting::ignore) return;
    const int outcome = greeting == host::greeting::accept ? 0 : -ECONNREFUSED;
    to_client([this, outcome] { connect_result_ = outcome; });
    if (outcome == 0) peer_ = server.accept(*this);
  });
}

int link::connect_result() {
  if (connect_result_ == 0) net.note(event_kind::connected, id);
  return connect_result_.value_or(-EAGAIN);
}

void link::offer(std::string_view bytes) { peer_->on_offered(bytes); }

int link::send(std::string_view bytes) {
  if (reset_arrived_) {
    net.note(event_kind::write_failed, id);
    return -EPIPE;
  }
  bytes = bytes.substr(0, net.conditions.window - unacknowledged());
  if (bytes.empty()) return -EAGAIN;
  written_ += bytes.size();
  net.note(event_kind::bytes_written, id, 0, bytes.size());
  peer_->on_written(bytes);
  for (std::size_t left = bytes.size(); left > 0;) {
    const std::size_t size = segment_size(left);
    to_server([this, size] { arrive(size); });
    left -= size;
  }
  return static_cast<int>(bytes.size());
}

void link::arrive(std::size_t size) {
  if (server_ == side::closed) {
    reset();
  } else if (is_reading_) {
    arrived_ += size;
    // As with delayed acknowledgements, one is sent on its own only if no data could carry it.
    if (net.conditions.window != SIZE_MAX || server_ == side::half_closed) to_client([] {});
    peer_->on_arrival();
  }
}

int link::receive(char* into, std::size_t room) {
  if (inbox_.empty()) {
    if (!has_hung_up()) return -EAGAIN;
    if (end_mark_ && end_arrived_) net.note(end_mark_->what, id, end_mark_->request, end_mark_->value);
    end_mark_.reset();
    net.note(end_arrived_ ? event_kind::end_read : event_kind::reset_read, id, 0, acknowledged_at_end_);
    return end_arrived_ ? 0 : -ECONNRESET;
  }
  const std::size_t size = std::min(room, inbox_.size());
  if (into != nullptr) inbox_.copy(into, size);
  inbox_.erase(0, size);
  client_read_ += size;
  net.note(event_kind::bytes_read, id, 0, size);
  for (; !marks_.empty() && marks_.front().offset <= client_read_; marks_.pop_front())
    net.note(marks_.front().what, id, marks_.front().request, marks_.front().value);
  return static_cast<int>(size);
}

void link::close_by_client() {
  socket = nullptr;
  net.note(event_kind::closed, id, 0, reset_arrived_ ? acknowledged_ : UINT64_MAX);
  to_server([this] { server_ = side::closed; });
}

void link::write(std::string_view bytes, const std::vector<mark>& marks) {
  if (!can_write()) return;
  for (const mark& each : marks)
    marks_.push_back({server_wrote_ + each.offset, each.what, each.request, each.value});
  server_wrote_ += bytes.size();
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, segment_size(bytes.size()));
    to_client([this, segment = std::string(piece)] { inbox_ += segment; });
    bytes.remove_prefix(piece.size());
  }
}

void link::write_whole(std::string bytes, mark last) {
  if (!can_write()) return;
  last.offset = server_wrote_ += bytes.size();
  marks_.push_back(last);
  to_client([this, segment = std::move(bytes)] { inbox_ += segment; });
}

void link::send_end() {
  acknowledged_at_end_ = arrived_;
  to_client([this] { end_arrived_ = true; });
}

void link::close(std::optional<mark> at_end) {
  if (can_write()) {
    end_mark_ = at_end;
    send_end();
  }
  server_ = side::closed;
}

void link::half_close() {
  if (!can_write()) return;
  send_end();
  server_ = side::half_closed;
}

void link::reset() {
  server_ = side::closed;
  if (!std::exchange(reset_sent_, true)) to_client([this] { reset_arrived_ = true; });
}

}  // namespace cowrk::sim
