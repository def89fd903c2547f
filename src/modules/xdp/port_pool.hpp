#pragma once

#include <bitset>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

namespace cowrk::xdp {

/// How the kernel used the local ports when the run began.
struct kernel_ports {
  /// The kernel may choose it for a new connection.
  std::bitset<65536> ephemeral;
  /// Those that were neither in use nor reserved, outside that set and inside it.
  std::vector<std::uint16_t> own;
  std::vector<std::uint16_t> shared;

  static kernel_ports read();
};

/// The local ports of one path, for all threads. Each rests for as long as it can before it is used again.
class port_pool {
 public:
  /// `owners` is the redirect program's table for the path.
  port_pool(const kernel_ports& kernel, std::span<std::uint8_t> owners);

  /// Zero if none is free.
  std::uint16_t take(std::uint8_t thread);
  void give_back(std::uint16_t port);

 private:
  /// It goes once round a list that all paths share, and then through the ports that came back.
  struct supply {
    explicit supply(std::span<const std::uint16_t> ports);
    std::uint16_t take();

    std::span<const std::uint16_t> list;
    std::size_t start;
    std::size_t used = 0;
    std::deque<std::uint16_t> returned;
  };

  const kernel_ports& kernel_;
  std::mutex guard_;
  std::span<std::uint8_t> owners_;
  /// Those that the kernel never chooses, and for when they run out, those that it may.
  supply own_;
  supply shared_;
};

}  // namespace cowrk::xdp
