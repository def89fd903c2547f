#pragma once

#include <cowrk/random.hpp>

#include <map>
#include <vector>

#include "core/clock.hpp"
#include "sim/tcp/wire.hpp"

namespace cowrk::sim::tcp {

/// A stretch of the one text that both sides of every simulated connection send.
std::string_view stream_text(std::size_t offset, std::size_t size);

/// The server's side of one connection: a plain TCP that counts from zero in 64 bits, and so cannot share a
/// mistake about wrapping with the client. It throws when the client breaks a rule.
class peer {
 public:
  peer(random_source& random, std::uint16_t client_port, std::size_t to_send);

  void hear(const packet& in, time_point now);
  /// Reads, sends and repeats what is due.
  void act(time_point now);
  [[nodiscard]] time_point next_action() const { return std::min(retransmit_at_, read_at_); }

  /// What it has sent, for the network to take.
  std::vector<packet> out;
  bool refuses = false;
  std::int64_t received = 0;
  bool has_seen_end = false;
  bool was_reset = false;

 private:
  void greet(const packet& syn);
  void take_ack(const packet& in, time_point now);
  void take_data(const packet& in, time_point now);
  void send(std::int64_t offset, std::int64_t size, unsigned flags = 0);
  [[nodiscard]] std::int64_t own_offset(std::uint32_t seq) const {
    return static_cast<std::int32_t>(seq - own_first_ - 1);
  }

  random_source& random_;
  std::uint16_t client_port_;
  std::int64_t to_send_;
  std::uint32_t own_first_;
  std::uint32_t client_first_ = 0;
  /// Zero if it states none.
  std::int64_t own_mss_;
  /// Negative without window scaling.
  int own_shift_;
  bool permits_sack_;
  std::int64_t buffer_;
  std::int64_t client_mss_ = 0;
  int client_shift_ = 0;
  bool is_established_ = false;

  std::int64_t acknowledged_ = 0;
  std::int64_t sent_ = 0;
  std::int64_t ever_sent_ = 0;
  std::int64_t client_edge_ = 0;
  std::int64_t read_ = 0;
  std::int64_t own_edge_ = 0;
  /// From where to where, for what came out of order.
  std::map<std::int64_t, std::int64_t> early_;
  std::int64_t end_at_ = -1;
  time_point retransmit_at_ = never;
  time_point read_at_ = never;
};

}  // namespace cowrk::sim::tcp
