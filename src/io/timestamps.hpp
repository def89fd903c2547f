#pragma once

#include "io/operation.hpp"

// The kernel's software timestamps on TCP sockets (SO_TIMESTAMPING).
namespace cowrk::io {

/// When a socket's packets passed the network device, on the executor's clock.
struct packet_times {
  /// The owner sets these two for each send. Reads lower `sent` to the first timestamp since `sending_since`.
  time_point sending_since = never;
  time_point sent = never;
  /// Of the last packet that was read; `never` if it had no timestamp.
  time_point received = never;
  /// When that packet was read.
  time_point read_at;
  bool at_end = false;
};

/// Throws a setup_error if the kernel gives no timestamps. Call it well ahead: it starts them with a delay.
void require_timestamps();

/// Returns false, with errno set, on failure.
bool enable_timestamps(int fd);

/// Reads without waiting, or with a null `into` discards. Gives a count or a negative errno value.
/// It also empties the socket's error queue, where the timestamps of sends arrive.
int receive_with_timestamps(int fd, char* into, std::size_t size, packet_times& times);

}  // namespace cowrk::io
