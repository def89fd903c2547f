#pragma once

#include <cowrk/result.hpp>
#include <cowrk/task.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk {

namespace detail {
struct udp_state;
}

struct datagram {
  /// It may be empty.
  std::string bytes;
  /// Such as "127.0.0.1:5353".
  std::string from;
};

/// One task may receive while another sends. A failure leaves it open, and a receive that is cancelled loses
/// nothing. `connect_udp` and `event_loop::bind_udp` open it.
class udp_socket {
 public:
  udp_socket() noexcept;
  udp_socket(udp_socket&& other) noexcept;
  udp_socket& operator=(udp_socket&& other) noexcept;
  ~udp_socket();

  /// Its own, with the port that it really got.
  [[nodiscard]] std::string address() const;

  /// `to` is an IP address and a port. Without it, the datagram goes to the peer of `connect_udp`.
  task<error> send(std::string bytes, std::string to = {});
  /// In order. Neighbours of one size leave in one system call.
  task<error> send_batch(std::vector<std::string> datagrams, std::string to = {});

  /// It reads many at a time, so most calls need no system call.
  task<result<datagram>> recv();

  void close();

 private:
  friend detail::udp_state;

  std::shared_ptr<detail::udp_state> state_;
};

/// Opens udp://HOST:PORT, on an event loop or in a scenario, where it is not counted. A malformed URL throws
/// a `setup_error`.
task<result<udp_socket>> connect_udp(std::string_view url);

}  // namespace cowrk
