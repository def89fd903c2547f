#include "io/xdp/xdp_executor.hpp"

#include <netinet/in.h>

#include <climits>
#include <cstring>
#include <map>
#include <thread>

#include "io/timer_slack.hpp"
#include "io/xdp/tcp_stack.hpp"
#include "system/modules.hpp"

namespace cowrk::io {
namespace {

using namespace std::chrono_literals;
using xdp::tcp_connection;

class xdp_executor final : public executor, private xdp::tcp_stack::listener {
 public:
  explicit xdp_executor(const executor_options& options) : executor(options, clock_kind::real), tcp_(*this) {}
  xdp_executor(const xdp_executor&) = delete;
  xdp_executor& operator=(const xdp_executor&) = delete;
  ~xdp_executor() override {
    free_tasks();
    if (!link_) return;
    tcp_.reset_all();
    // A link that has gone down takes nothing, and must not hold up the end.
    const time_point deadline = now() + 1s + 20us * static_cast<std::int64_t>(tcp_.live_connections());
    while (!transmit() && now() < deadline) link_->receive();
  }

  [[nodiscard]] time_point now() const override { return clock::now(); }
  [[nodiscard]] thread_usage usage() const override { return thread_usage::now(); }
  [[nodiscard]] packet_counts packets(bool may_wait) const override {
    if (!link_) return {};
    return {tcp_.retransmissions(), tcp_.receive_gaps(), link_->dropped_frames(may_wait),
            link_->is_zero_copy()};
  }

  void prepare_for(address_view server, address_view local) override {
    attach(server, local);
    xdp::path_lookup way = link_->find_path(server, local);
    for (const time_point end = now() + 4s; way.failure == EAGAIN && now() < end;) {
      std::this_thread::sleep_for(lookup_pause);
      way = link_->find_path(server, local);
    }
    if (way.failure == EXDEV)
      fail("--executor xdp serves one interface, and these servers lie behind several; use --executor uring");
    if (way.failure == E2BIG)
      fail("--executor xdp has no room for so many pairs of a local address and a server; use fewer");
  }

  result<socket_state*> open_socket(int family, address_view local) override {
    if (family != AF_INET && family != AF_INET6) return system_error(errno = EAFNOSUPPORT);
    socket_state& socket = adopt(-1);
    socket.fd = static_cast<int>(tcp_.open(socket).index);
    if (local.data != nullptr) std::memcpy(&bound_[socket.fd], local.data, local.size);
    return &socket;
  }

  std::size_t control(socket_state& socket, socket_call call, std::string_view bytes) override {
    tcp_connection& connection = connection_of(socket);
    switch (call) {
      case socket_call::has_hung_up: return connection.has_hung_up() ? 1 : 0;
      case socket_call::has_input: return !connection.unread.empty() || connection.has_hung_up() ? 1 : 0;
      case socket_call::was_reset: return connection.state == tcp_connection::phase::closed ? 1 : 0;
      case socket_call::count_unacknowledged_bytes: return connection.outgoing.size();
      case socket_call::send_now:
        if (can_send(connection)) tcp_.send(connection, bytes);
        break;
      case socket_call::end_output: tcp_.end_output(connection); break;
      case socket_call::forbid_fragments:
      case socket_call::drop_datagrams: break;
    }
    return 0;
  }

  void flush() override {
    if (link_) transmit();
  }

 private:
  /// The loop polls for this long before it sleeps, while frames keep coming as quickly.
  static constexpr duration short_wait = 50us;
  /// How often the loop looks whether the link has found a path that is waited for.
  static constexpr duration lookup_pause = 200us;

  tcp_connection& connection_of(const socket_state& socket) {
    return tcp_[static_cast<std::size_t>(socket.fd)];
  }
  static bool can_send(const tcp_connection& connection) {
    return connection.state == tcp_connection::phase::established && !connection.output_ended;
  }

  void attach(address_view server, address_view local) {
    if (link_) return;
    link_.reset(module_function<xdp::open_link_function>("xdp", "cowrk_open_link")(server, local));
    tcp_.use(*link_);
  }

  bool start(operation& op) override {
    if (op.socket == nullptr) {
      op.result = op.code == op_code::nop || op.code == op_code::close ? 0 : -EOPNOTSUPP;
      return false;
    }
    tcp_connection& connection = connection_of(*op.socket);
    if (op.code != op_code::connect) return !attempt(op, connection);
    const int failure =
        connect(connection, {static_cast<const sockaddr*>(op.data), static_cast<socklen_t>(op.size)});
    if (failure == EAGAIN) {
      std::memcpy(&awaiting_path_[op.socket->fd], op.data,
                  std::min<std::size_t>(op.size, sizeof(sockaddr_in6)));
    } else {
      op.result = -failure;
    }
    return op.result == 0;
  }

  static address_view view_of(const sockaddr_in6& address) {
    return {reinterpret_cast<const sockaddr*>(&address), sizeof address};
  }

  /// Returns 0 or an errno value, which is EAGAIN while the path is being looked for.
  int connect(tcp_connection& connection, address_view server) {
    address_view local;
    if (const auto bound = bound_.find(connection.socket->fd); bound != bound_.end())
      local = view_of(bound->second);
    attach(server, local);
    const xdp::path_lookup way = link_->find_path(server, local);
    if (way.found == nullptr) return way.failure;
    bound_.erase(connection.socket->fd);
    // It rises with the clock, so that a server in TIME-WAIT for this port takes the SYN for a new one.
    return tcp_.connect(connection, *way.found, static_cast<xdp::sequence>(now().time_since_epoch() / 64ns));
  }

  void retry_connects() {
    if (const std::uint64_t latest = link_->path_revision(); std::exchange(path_revision_, latest) == latest)
      return;
    std::erase_if(awaiting_path_, [&](const auto& waiting) {
      tcp_connection& connection = tcp_[static_cast<std::size_t>(waiting.first)];
      const operation* const op = connection.socket->writer;
      // It was given up, and perhaps begun again.
      if (op == nullptr || op->code != op_code::connect || connection.way != nullptr) return true;
      const int failure = connect(connection, view_of(waiting.second));
      if (failure == EAGAIN) return false;
      connection.failure = failure;
      if (failure != 0) notify(connection);
      return true;
    });
  }

  /// Returns true if the operation is over.
  bool attempt(operation& op, tcp_connection& connection) {
    if (connection.state == tcp_connection::phase::syn_sent) return false;
    switch (op.code) {
      case op_code::send:
        if (!can_send(connection)) {
          op.result = connection.failure != 0 ? -std::exchange(connection.failure, 0) : -EPIPE;
          return true;
        }
        op.result = static_cast<int>(tcp_.send(connection, {static_cast<const char*>(op.data), op.size}));
        return op.result > 0 || op.size == 0;
      case op_code::recv:
      case op_code::discard: return receive(op, connection);
      case op_code::connect: op.result = -std::exchange(connection.failure, 0); return true;
      default: op.result = -EOPNOTSUPP; return true;
    }
  }

  bool receive(operation& op, tcp_connection& connection) {
    if (!connection.unread.empty())
      tcp_.consume(connection, static_cast<std::uint32_t>(fill(op, connection.unread.bytes())));
    if (op.result > 0) return true;
    if (!connection.has_hung_up()) return false;
    if (!connection.fin_received) op.result = -std::exchange(connection.failure, 0);
    return true;
  }

  /// Adds what fits to a read. Returns how much that was.
  std::size_t fill(operation& op, std::string_view bytes) {
    const bool copies = op.code == op_code::recv;
    const auto held = static_cast<std::size_t>(op.result);
    bytes = bytes.substr(0, std::min<std::size_t>(op.size, copies ? buffers_.buffer_size() : INT_MAX) - held);
    if (copies && held == 0) op.received = buffers_.take();
    if (copies) std::memcpy(op.received.data() + held, bytes.data(), bytes.size());
    op.result += static_cast<int>(bytes.size());
    return bytes.size();
  }

  std::size_t deliver(tcp_connection& from, std::string_view bytes) override {
    return from.socket->reader != nullptr ? fill(*from.socket->reader, bytes) : 0;
  }

  void notify(tcp_connection& changed) override {
    if (std::exchange(changed.is_notified, true)) return;
    changed.socket->prefetch_for_reader();
    notified_.push_back(&changed);
  }

  /// Returns true if nothing is left to send.
  bool transmit() {
    tcp_.set_time(now());
    tcp_.output(xdp::link::batch_size);
    is_link_stuck_ = !link_->flush();
    return !is_link_stuck_ && !tcp_.has_output();
  }

  bool dispatch(time_point until) override {
    if (!link_) {
      std::this_thread::sleep_until(until);
      note_wake_up();
      return false;
    }
    if (!awaiting_path_.empty()) [[unlikely]] {
      retry_connects();
      until = std::min(until, now() + lookup_pause);
    }
    const bool had_output = tcp_.has_output();
    // Every request that goes out brings more in, so the backlog had better wait on this side.
    const bool holds_back = link_->is_filling_up() && ++rounds_held_back_ % 16 != 0;
    const bool is_idle = !holds_back && transmit() && notified_.empty();
    std::span<const std::string_view> frames = link_->receive();
    if (frames.empty() && is_idle && until != time_point{})
      frames = await_frames(std::min(until, tcp_.next_timer()));
    if (frames.empty() && is_link_stuck_) link_->wait(std::min(until, now() + 4 * short_wait));
    note_wake_up();
    tcp_.set_time(woke_at());
    tcp_.input(frames);
    // The ACK that a timer waits for may be among the frames that are still to be read.
    if (frames.size() < xdp::link::batch_size || ++full_batches_ % 256 == 0) tcp_.run_timers();
    serve_notified();
    return !frames.empty() || had_output;
  }

  std::span<const std::string_view> await_frames(time_point until) {
    const time_point started = now();
    time_point latest = started;
    std::span<const std::string_view> frames;
    if (short_waits_ >= 2) {
      for (const time_point end = std::min(until, started + short_wait); frames.empty() && latest < end;
           latest = now())
        frames = link_->receive();
      idle_polling_ += latest - started;
    }
    if (frames.empty()) {
      ++system_calls_;
      link_->wait(until);
      frames = link_->receive();
      latest = now();
    }
    short_waits_ = !frames.empty() && latest - started < short_wait ? std::min(short_waits_ + 1, 2U) : 0;
    return frames;
  }

  /// All operations are ended before any coroutine resumes, so that none can cancel a read that holds bytes.
  void serve_notified() {
    for (tcp_connection* connection : notified_) {
      connection->is_notified = false;
      socket_state* const socket = connection->socket;
      if (socket == nullptr) continue;
      socket->hung_up = connection->has_hung_up();
      for (operation* op : {socket->reader, socket->writer}) {
        if (op == nullptr || !attempt(*op, *connection)) continue;
        detach(*op);
        finished_.push_back(op->waiter);
      }
    }
    notified_.clear();
    for (const std::coroutine_handle<> handle : finished_) {
      if (!stopping()) resume(handle);
    }
    finished_.clear();
  }

  void close_socket(socket_state& socket, bool /*keep_descriptor*/) override {
    bound_.erase(socket.fd);
    awaiting_path_.erase(socket.fd);
    tcp_.close(connection_of(socket));
    recycle(socket);
  }

  exact_timers exact_timers_;
  std::unique_ptr<xdp::link> link_;
  xdp::tcp_stack tcp_;
  /// The local addresses of the sockets that have yet to connect.
  std::map<int, sockaddr_in6> bound_;
  /// The servers of the sockets whose connect waits for the link to find a path.
  std::map<int, sockaddr_in6> awaiting_path_;
  std::uint64_t path_revision_ = 0;
  std::vector<tcp_connection*> notified_;
  std::vector<std::coroutine_handle<>> finished_;
  /// It takes no frames just now, perhaps because it is down.
  bool is_link_stuck_ = false;
  unsigned short_waits_ = 0;
  unsigned rounds_held_back_ = 0;
  unsigned full_batches_ = 0;
};

}  // namespace

std::unique_ptr<executor> make_xdp_executor(const executor_options& options) {
  return std::make_unique<xdp_executor>(options);
}

void require_xdp_route(address_view server, address_view local) {
  module_function<xdp::check_route_function>("xdp", "cowrk_check_route")(server, local);
}

}  // namespace cowrk::io
