#pragma once

#include <cowrk/datagrams.hpp>

#include <deque>

#include "io/datagram_socket.hpp"

namespace cowrk::detail {

/// What stands behind the public `udp_socket`. Its operations share it, so it may be closed while they wait.
struct udp_state final : io::run_resource {
  static udp_socket wrap(io::datagram_socket opened);
  void close_for_good() override;

  std::shared_ptr<io::executor> kept_alive;
  io::datagram_socket socket;
  std::deque<datagram> arrived;
  bool is_receiving = false;
  bool is_sending = false;
};

}  // namespace cowrk::detail
