#pragma once

#include <deque>
#include <map>
#include <vector>

#include "io/xdp/tcp_connection.hpp"

namespace cowrk::io::xdp {

/// The client side of TCP, for one thread. It reads no clock, and sends only in `output`.
/// The application's calls are in tcp_stack.cpp; tcp_input, tcp_output and tcp_timers have the rest.
class tcp_stack {
 public:
  class listener {
   public:
    /// Offers bytes that are next in the stream. Returns how many it took; the rest go to `unread`.
    virtual std::size_t deliver(tcp_connection& from, std::string_view bytes) = 0;
    /// Something has changed that an operation may be waiting for.
    virtual void notify(tcp_connection& changed) = 0;

   protected:
    ~listener() = default;
  };

  explicit tcp_stack(listener& application) : listener_(application) {}

  /// It comes before the first `connect`, and the link must outlive the stack's last call.
  void use(link& frames) noexcept { link_ = &frames; }
  void set_time(time_point now) noexcept { now_ = now; }

  tcp_connection& open(socket_state& owner);
  tcp_connection& operator[](std::size_t index) { return connections_[index]; }
  /// Returns 0 or an errno value.
  int connect(tcp_connection& connection, const path& way, sequence first);
  /// Returns how many bytes there was room for.
  std::size_t send(tcp_connection& connection, std::string_view bytes);
  /// Drops bytes from `unread`, which may open the window.
  void consume(tcp_connection& connection, std::uint32_t count);
  void end_output(tcp_connection& connection);
  /// As with a kernel socket, what is queued is still sent, unless input was left unread.
  void close(tcp_connection& connection);
  /// Queues a reset for every connection, behind what it can send at once.
  void reset_all();

  /// At most a batch.
  void input(std::span<const std::string_view> frames);
  /// Hands the link at most so many segments, from the connections that have waited longest.
  void output(std::size_t most);
  [[nodiscard]] bool has_output() const noexcept { return !awaiting_output_.empty(); }
  void run_timers();
  [[nodiscard]] time_point next_timer() const noexcept { return timers_.earliest(); }

  [[nodiscard]] std::uint64_t retransmissions() const noexcept { return retransmissions_; }
  /// How often a segment came before its turn, which mostly means that another was lost.
  [[nodiscard]] std::uint64_t receive_gaps() const noexcept { return receive_gaps_; }
  /// Those that have a port.
  [[nodiscard]] std::size_t live_connections() const noexcept { return live_; }

 private:
  /// Allows a window of 8 MiB.
  static constexpr std::uint8_t own_window_shift = 7;
  static constexpr auto ack_delay = std::chrono::milliseconds(40);
  /// How long a connection that we have closed waits for the server to close too.
  static constexpr auto close_timeout = std::chrono::seconds(10);

  tcp_connection*& bucket_of(std::uint16_t port) { return buckets_[port & (buckets_.size() - 1)]; }
  void add_to_buckets(tcp_connection& connection);
  void finish(tcp_connection& connection, int failure);
  void recycle_if_unused(tcp_connection& connection);
  void notify(tcp_connection& connection) {
    if (connection.socket != nullptr) listener_.notify(connection);
  }
  void want_output(tcp_connection& connection) {
    if (!std::exchange(connection.awaits_output, true)) awaiting_output_.push_back(&connection);
  }
  [[nodiscard]] std::uint32_t receive_buffer_size(const tcp_connection& connection) const;

  tcp_connection* find(std::string_view addresses, std::uint16_t server_port, std::uint16_t local_port);
  void input_failure(const delivery_failure& notice);
  void input_segment(const segment& in);
  void input_while_connecting(tcp_connection& connection, const segment& in);
  void input_reset(tcp_connection& connection, const segment& in);
  void input_ack(tcp_connection& connection, const segment& in);
  void input_data(tcp_connection& connection, const segment& in);
  void accept(tcp_connection& connection, std::string_view bytes);

  bool output_for(tcp_connection& connection);
  bool output_syn(tcp_connection& connection);
  bool output_data(tcp_connection& connection);
  bool output_acks(tcp_connection& connection);
  bool emit_data(tcp_connection& connection, std::uint32_t offset, std::uint32_t size, bool with_fin);
  bool emit_ack(tcp_connection& connection, sequence seq, std::uint8_t flags = 0,
                std::string_view payload = {}, std::string_view options = {});
  bool emit(const tcp_connection& connection, tcp_header header, std::string_view payload = {});

  /// A timer that is due too early is left alone, so the usual request never touches the heap.
  void set_timer(tcp_connection& connection, time_point tcp_connection::* which, time_point due) {
    connection.*which = due;
    if (due < connection.deadline) move_timer(connection, due);
  }
  void move_timer(tcp_connection& connection, time_point due);
  void restart_retransmit_timer(tcp_connection& connection) {
    set_timer(connection, &tcp_connection::retransmit_at,
              now_ + connection.round_trip.timeout(connection.backoffs));
  }
  void on_retransmit_timeout(tcp_connection& connection);

  listener& listener_;
  link* link_ = nullptr;
  time_point now_;
  std::deque<tcp_connection> connections_;
  std::vector<tcp_connection*> spare_;
  /// By local port. Its size is a power of two.
  std::vector<tcp_connection*> buckets_ = std::vector<tcp_connection*>(16);
  std::deque<tcp_connection*> awaiting_output_;
  std::array<segment, link::batch_size> batch_;
  /// By number, for the paths on which a router has asked for smaller packets.
  std::map<std::uint32_t, std::uint16_t> segment_limits_;
  timer_heap timers_;
  std::size_t live_ = 0;
  /// Each live connection's share of what the link can hold.
  std::uint32_t window_share_ = 0;
  std::size_t output_budget_ = 0;
  std::uint64_t retransmissions_ = 0;
  std::uint64_t receive_gaps_ = 0;
};

inline std::uint32_t tcp_stack::receive_buffer_size(const tcp_connection& connection) const {
  return connection.rcv_shift == 0 ? UINT16_MAX : window_share_;
}

}  // namespace cowrk::io::xdp
