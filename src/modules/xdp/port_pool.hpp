#pragma once

#include <bitset>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>

namespace cowrk::xdp {

/// How the kernel used the local ports when the run began.
struct kernel_ports {
  /// Some TCP socket had it.
  std::bitset<65536> taken;
  /// The kernel may choose it for a new connection.
  std::bitset<65536> ephemeral;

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
  const kernel_ports& kernel_;
  std::mutex guard_;
  std::span<std::uint8_t> owners_;
  /// Those that the kernel never chooses, and for when they run out, those that it may.
  std::deque<std::uint16_t> own_;
  std::deque<std::uint16_t> shared_;
};

}  // namespace cowrk::xdp
