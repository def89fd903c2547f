#pragma once

#include <cowrk/random.hpp>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "io/operation.hpp"
#include "sim/journal.hpp"

// A virtual clock, and TCP connections in memory.
namespace cowrk::sim {

class link;

/// A server's side of one connection.
class peer {
 public:
  virtual ~peer() = default;

  /// The client asks to send these. It is told at once, ahead of the network, so that it can keep the
  /// journal.
  virtual void on_offered(std::string_view /*bytes*/) {}
  /// The same, for those that the client's socket has taken.
  virtual void on_written(std::string_view /*bytes*/) {}
  /// More has reached the server: see `link::arrived`.
  virtual void on_arrival() = 0;
};

class host {
 public:
  enum class greeting : std::uint8_t { accept, refuse, ignore };

  virtual ~host() = default;
  virtual greeting on_connect() { return greeting::accept; }
  virtual std::unique_ptr<peer> accept(link& client) = 0;
};

struct network_conditions {
  /// One way. Each segment takes up to twice as long.
  duration delay = std::chrono::microseconds(50);
  /// If not zero, bytes travel in random pieces of at most this size.
  std::size_t longest_segment = 0;
  /// How many unread bytes a connection holds before a send has to wait.
  std::size_t window = SIZE_MAX;
};

class network {
 public:
  network(std::uint64_t seed, network_conditions weather) : conditions(weather), random(seed) {}

  [[nodiscard]] time_point now() const noexcept { return now_; }
  void at(time_point when, std::function<void()> action) {
    agenda_.emplace(std::max(when, now_), std::move(action));
  }
  void after(duration wait, std::function<void()> action) { at(now_ + wait, std::move(action)); }
  /// Does the next thing that is due before `until`; or else moves the clock there, and returns false.
  bool step(time_point until);

  void note(event_kind what, int connection, std::uint64_t request = 0, std::uint64_t value = 0) {
    if (log->ended_at == never) log->events.push_back({now_, what, connection, request, value});
  }
  duration between(duration shortest, duration longest) {
    return duration(random.between(shortest.count(), longest.count()));
  }
  bool chance(double share) { return share > 0 && random.fraction() < share; }

  /// The host at index n listens on this port plus n.
  static constexpr std::uint16_t first_port = 8000;

  network_conditions conditions;
  random_source random;
  std::shared_ptr<journal> log = std::make_shared<journal>();
  std::vector<std::unique_ptr<host>> hosts;
  /// Tells the executor that a link's client can make progress.
  std::function<void(link&)> wake;

 private:
  time_point now_{std::chrono::hours(1)};
  std::multimap<time_point, std::function<void()>> agenda_;
};

/// One TCP connection. Results for the client are counts or negative errno values, with EAGAIN for "not yet".
class link {
 public:
  /// Goes into the journal once the client has read `offset` bytes of the write that carries it.
  struct mark {
    std::size_t offset;
    event_kind what;
    std::uint64_t request = 0;
    std::uint64_t value = 0;
  };

  link(network& world, int number) : net(world), id(number) {}

  // For the client.

  void connect(std::size_t origin);
  int connect_result();
  void offer(std::string_view bytes);
  int send(std::string_view bytes);
  /// With a null `into`, the bytes are dropped.
  int receive(char* into, std::size_t room);
  void close_by_client();
  [[nodiscard]] bool has_hung_up() const noexcept { return end_arrived_ || reset_arrived_; }
  [[nodiscard]] bool has_input() const noexcept { return !inbox_.empty() || has_hung_up(); }
  [[nodiscard]] bool was_reset() const noexcept { return reset_arrived_; }
  [[nodiscard]] std::size_t unacknowledged() const noexcept { return written_ - acknowledged_; }

  // For the server.

  /// How many of the client's bytes it has read.
  [[nodiscard]] std::size_t arrived() const noexcept { return arrived_; }
  [[nodiscard]] bool can_write() const noexcept { return server_ == side::open; }
  void write(std::string_view bytes, const std::vector<mark>& marks = {});
  /// In one segment, so that the mark tells when any of it was heard.
  void write_whole(std::string bytes, mark last);
  /// `at_end` goes into the journal if the client reads up to the end.
  void close(std::optional<mark> at_end = {});
  /// Ends its output, but reads on.
  void half_close();
  void reset();
  void stop_reading() noexcept { is_reading_ = false; }

  network& net;
  const int id;
  /// Null once the client has closed it.
  io::socket_state* socket = nullptr;

 private:
  enum class side : std::uint8_t { open, half_closed, closed };

  void to_server(std::function<void()> arrival);
  void to_client(std::function<void()> arrival);
  void send_end();
  void arrive(std::size_t size);
  std::size_t segment_size(std::size_t left);

  std::unique_ptr<peer> peer_;
  std::optional<int> connect_result_;
  time_point last_at_server_;
  time_point last_at_client_;

  std::size_t written_ = 0;
  std::size_t arrived_ = 0;
  std::size_t acknowledged_ = 0;
  std::size_t acknowledged_at_end_ = 0;
  side server_ = side::open;
  bool is_reading_ = true;
  bool reset_sent_ = false;

  std::string inbox_;
  std::size_t server_wrote_ = 0;
  std::size_t client_read_ = 0;
  std::deque<mark> marks_;
  std::optional<mark> end_mark_;
  bool end_arrived_ = false;
  bool reset_arrived_ = false;
};

}  // namespace cowrk::sim
