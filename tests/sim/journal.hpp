#pragma once

#include <string>
#include <vector>

#include "core/clock.hpp"

namespace cowrk::sim {

enum class event_kind : std::uint8_t {
  // In the workload.
  /// A user has been handed a request. `value` is the size of its batch for the first of one, or else zero.
  taken,
  /// The batch that starts with this request has come back to the workload with a failure. `value` is 1 for a
  /// timeout.
  returned_failed,
  /// A scenario has checked the answer to this request. `value` is 1 if the check passed.
  checked,

  // At the client's socket.
  /// `value` is the origin.
  connect_started,
  connected,
  /// The client has read an HTTP/2 server's settings.
  settings_read,
  /// The client asks to send bytes that start with this request, or that hold its HTTP/2 stream's head.
  offered,
  /// `value` is how many.
  bytes_written,
  bytes_read,
  first_byte_read,
  /// The response has a Location. `value` is the origin that it names, or `nowhere`.
  location_read,
  /// The response has a value for a flow to capture.
  value_read,
  /// The client has read the head of an event stream, or more of it. `value` is a `piece`.
  piece_read,
  /// The client has read a response's last byte. `value` is its status.
  answer_read,
  /// The same, and the response says that the connection ends with it.
  last_answer_read,
  /// The client has read that the server will not act on this stream.
  refusal_read,
  stream_reset_read,
  /// `value` is the highest stream that the server will act on.
  goaway_read,
  /// `value` is how many bytes had reached the server when it closed.
  end_read,
  reset_read,
  write_failed,
  read_timed_out,
  /// `value` is how many bytes the server had acknowledged if a reset has come, and otherwise the highest
  /// number.
  closed,

  // At the server.
  /// It has read at least a byte of the request, and not refused it.
  server_read,
};

/// A Location that cannot be followed.
inline constexpr std::uint64_t nowhere = 99;
/// A redirect leads to the request whose number is so much higher.
inline constexpr std::uint64_t next_hop = 1'000'000;

enum class piece : std::uint8_t {
  head,
  comment,
  /// An event that says nothing.
  plain,
  token,
  /// An event with the value that is expected, or with another.
  right_value,
  wrong_value,
  /// A model's.
  finish,
  error,
};

/// Something that can be seen from outside the engine: on the network, at a server, or in the workload.
struct event {
  time_point at;
  event_kind what;
  int connection = -1;
  std::uint64_t request = 0;
  std::uint64_t value = 0;
};

/// What the workload knows of a request.
struct request_facts {
  /// Negative where users share their connections.
  std::int64_t user = -1;
  std::size_t origin = 0;
  std::string step;
  bool idempotent = true;
  std::vector<std::string> transactions;
  /// Which of the trial's scripts asked for it.
  std::size_t script = 0;
  /// False for the later requests of an iteration, which no rate paces.
  bool begins_iteration = true;
  // Only of a flow.
  std::string target;
  /// It repeats one that got a renewal.
  bool is_repeat = false;
};

/// All that happened on one thread, in order.
struct journal {
  std::vector<event> events;
  /// In the order of the `taken` events.
  std::vector<request_facts> requests;
  /// What each arrival of the backlog belongs to. For targets, it is what a second copy of the list sends
  /// next. For scenarios it is the workload's word, which the oracle holds to the mix.
  std::vector<request_facts> backlog;
  time_point counting_from = never;
  time_point ended_at = never;
  std::size_t sockets_left_open = 0;
};

std::string describe(const journal& log);

}  // namespace cowrk::sim
