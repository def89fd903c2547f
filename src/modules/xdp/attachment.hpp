#pragma once

#include "modules/xdp/kernel_tables.hpp"
#include "modules/xdp/port_pool.hpp"
#include "modules/xdp/queue.hpp"
#include "modules/xdp/redirect_program.hpp"

namespace cowrk::xdp {

/// What all the threads of a process share of one interface: the program, the queues, the paths and ports.
class attachment {
 public:
  /// One thread's number, and its socket on each queue.
  struct seat {
    std::uint8_t thread = 0;
    std::vector<queue_socket*> sockets;
  };

  /// Throws a setup_error that names the mend, unless the server lies behind an interface that could be used.
  static device check(const endpoint& server, const endpoint& local);
  /// The one that this process has for the interface, or a new one.
  static std::shared_ptr<attachment> to(const device& interface);

  explicit attachment(device interface);

  [[nodiscard]] const device& interface() const { return interface_; }
  queue& queue_at(std::size_t number) { return queues_[number]; }

  seat take_seat();
  void leave(seat left);

  /// It fails with EXDEV if the server lies behind another interface, and E2BIG if there are too many paths.
  io::xdp::path_lookup find_path(const endpoint& server, const endpoint& local);
  std::uint16_t take_port(const io::xdp::path& way, std::uint8_t thread);
  void give_back_port(const io::xdp::path& way, std::uint16_t port);

 private:
  device interface_;
  kernel_ports kernel_ports_ = kernel_ports::read();
  std::deque<queue> queues_;
  redirect_program program_;

  std::mutex guard_;
  std::uint8_t threads_ = 0;
  std::vector<seat> free_seats_;
  // Both by the path's number.
  std::deque<io::xdp::path> paths_;
  std::deque<port_pool> ports_;
};

}  // namespace cowrk::xdp
