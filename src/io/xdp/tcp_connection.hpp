#pragma once

#include "core/timer_heap.hpp"
#include "io/xdp/byte_queue.hpp"
#include "io/xdp/congestion.hpp"
#include "io/xdp/reassembly.hpp"
#include "io/xdp/round_trip.hpp"

namespace cowrk::io::xdp {

/// The state of one connection. The sequence variables have their names from RFC 9293.
/// As a timer, it is due no later than the earlier of `retransmit_at` and `acknowledge_at`.
struct tcp_connection : timer {
  /// The RFC's closing states are `established` with some of the flags below.
  enum class phase : std::uint8_t { closed, syn_sent, established };

  const path* way = nullptr;
  tcp_connection* next_in_bucket = nullptr;
  std::uint16_t port = 0;
  phase state = phase::closed;
  /// Its place among the stack's connections.
  std::uint32_t index = 0;
  /// Null once the application has closed it.
  socket_state* socket = nullptr;
  /// The errno value that ended it, until an operation reports that.
  int failure = 0;

  sequence snd_una = 0;
  sequence snd_nxt = 0;
  /// The end of all that was ever sent. After a timeout, `snd_nxt` starts over behind it.
  sequence snd_max = 0;
  std::uint32_t snd_wnd = 0;
  sequence snd_wl1 = 0;
  sequence rcv_nxt = 0;
  /// The furthest that any window has reached.
  sequence rcv_edge = 0;
  std::uint16_t segment_size = 0;
  std::uint8_t snd_shift = 0;
  std::uint8_t rcv_shift = 0;

  bool sends_sack = false;
  bool output_ended = false;
  bool fin_acknowledged = false;
  bool fin_received = false;
  bool awaits_output = false;
  bool must_retransmit_first = false;
  bool must_probe = false;
  bool must_reset = false;
  /// The application has answered data promptly, so an ACK can wait for its next answer.
  bool is_interactive = false;
  /// The listener's own mark.
  bool is_notified = false;
  /// ACKs that must go at once. More than one are duplicates, which tell of a gap.
  std::uint8_t acks_owed = 0;
  /// Segments that have come in order since the last ACK.
  std::uint8_t unacknowledged_segments = 0;
  /// Timeouts since the last progress, and since the server last spoke.
  std::uint8_t backoffs = 0;
  std::uint8_t silent_timeouts = 0;

  /// From `snd_una` on, whether or not it has been sent.
  byte_queue outgoing;
  byte_queue unread;
  std::unique_ptr<reassembly> beyond_gap;
  congestion_control congestion;
  round_trip_timer round_trip;
  /// Also the time for a window probe, and for giving up on a close.
  time_point retransmit_at = never;
  time_point acknowledge_at = never;

  [[nodiscard]] std::uint32_t in_flight() const noexcept { return snd_max - snd_una; }
  [[nodiscard]] bool has_hung_up() const noexcept { return fin_received || state == phase::closed; }
  void owe_ack() noexcept { acks_owed = std::max<std::uint8_t>(acks_owed, 1); }
};

}  // namespace cowrk::io::xdp
