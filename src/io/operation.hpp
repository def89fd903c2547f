#pragma once

#include <sys/socket.h>

#include <array>
#include <coroutine>
#include <cstdint>

#include "core/clock.hpp"
#include "core/prefetch.hpp"
#include "io/buffer.hpp"
#include "io/cancellation.hpp"

namespace cowrk::io {

enum class op_code : std::uint8_t {
  recv,
  discard,
  recv_datagrams,
  accept,
  send,
  send_datagrams,
  connect,
  writable,
  close,
  nop,
  open,
  statx,
  read,
  splice
};

struct socket_state;

/// One request to an executor. It lives in the frame of the coroutine that awaits it.
struct operation {
  [[nodiscard]] bool reads() const noexcept { return code <= op_code::accept; }

  op_code code = op_code::nop;
  /// An SQE carries `waiter`, and only its CQE may resume it.
  bool in_kernel = false;
  bool timed_out = false;
  /// For a send: more follows at once, so the kernel may hold a partial segment back.
  bool more_follows = false;
  /// A count or a descriptor, or a negative errno value.
  int result = 0;
  socket_state* socket = nullptr;
  /// The bytes or the `msghdr` to send, the address to connect to, or a file operation's `file_arguments`.
  const void* data = nullptr;
  std::size_t size = 0;
  time_point deadline = never;
  std::coroutine_handle<> waiter;
  /// Null unless the awaiting task can be cancelled.
  cancellation* owner = nullptr;
  lease received;
};

struct file_arguments {
  int fd = -1;
  /// Where a splice writes.
  int destination = -1;
  /// Negative for a pipe, which has no position.
  std::int64_t offset = -1;
  const char* path = nullptr;
  /// The `open_how`, the `statx` to fill, or the memory to read into.
  void* memory = nullptr;
};

/// A socket address that somebody else owns. Without `data`, it is no address.
struct address_view {
  const sockaddr* data = nullptr;
  socklen_t size = 0;
};

/// What can be asked of a socket, or done to it, without waiting.
enum class socket_call : std::uint8_t {
  has_hung_up,
  has_input,
  was_reset,
  count_unacknowledged_bytes,
  send_now,
  end_output,
  forbid_fragments,
  drop_datagrams
};

/// What an executor knows about one socket.
struct alignas(64) socket_state {
  static constexpr std::uint16_t no_buffer = UINT16_MAX;

  /// Starts loading what the reader is about to touch. With many connections the kernel's own work has
  /// pushed it out of the cache, and waiting for it line by line costs more than the parsing.
  /// It must be inlined: GCC drops a call to a function that only prefetches.
  [[gnu::always_inline]] void prefetch_for_reader() const noexcept {
    if (reader == nullptr) return;
    // The rest of the coroutine's frame lies around the operation.
    prefetch_range(reader, -256, 128);
    for (const void* object : working_set) {
      if (object != nullptr) prefetch_range(object, -64, 320);
    }
  }

  operation* reader = nullptr;
  operation* writer = nullptr;
  /// Objects that the reader uses whenever data comes. They are only prefetched, so they may be gone.
  std::array<const void*, 2> working_set{};
  /// The descriptor, or whatever number an executor without kernel sockets knows it by.
  int fd = -1;
  /// The peer has closed or reset its side.
  bool hung_up = false;
  /// Its reads collect the kernel's timestamps.
  bool timestamped = false;
  bool is_datagram = false;
  bool has_gso = false;

  // Readiness executors, and for sockets that io_uring only polls.
  bool registered = false;
  bool readable = true;
  bool writable = true;

  // io_uring.
  bool listening = false;
  bool oneshot = false;
  bool armed = false;
  bool disarming = false;
  /// Since it was last armed.
  bool has_delivered = false;
  /// The errno value that ended a multishot operation, until a reader takes it.
  int pending_error = 0;
  /// Ring buffers that were filled while nobody was reading.
  std::uint16_t first_queued = no_buffer;
  std::uint16_t last_queued = no_buffer;
  std::uint16_t queued = 0;
};

}  // namespace cowrk::io
