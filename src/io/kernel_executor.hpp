#pragma once

#include "io/datagrams.hpp"
#include "io/executor.hpp"
#include "io/timer_slack.hpp"
#include "system/descriptor.hpp"

namespace cowrk::io {

/// What the executors that use the kernel's sockets and clock have in common.
class kernel_executor : public executor {
 public:
  [[nodiscard]] time_point now() const final { return clock::now(); }
  [[nodiscard]] thread_usage usage() const override { return thread_usage::now(); }
  result<socket_state*> open_socket(int family, address_view local) final;
  result<socket_state*> open_datagram_socket(int family, address_view local) final;
  std::size_t control(socket_state& socket, socket_call call, std::string_view bytes) final;
  packet_times* times_of(const socket_state& socket) final;

 protected:
  explicit kernel_executor(const executor_options& options);

  /// Whether the socket's flags are kept up to date, so that a question needs no system call.
  [[nodiscard]] virtual bool watches(const socket_state& socket) const = 0;
  /// Tries a recv or a discard on a timestamped socket. Returns false if there was nothing to read.
  bool read_timestamped(operation& op);
  /// The same for datagrams. It keeps `readable` up to date.
  bool read_datagrams(operation& op);

 private:
  bool poll_for(const socket_state& socket, short event);

  exact_timers exact_timers_;
  buffer_pool datagram_buffers_{datagram_batch::memory_size};
  bool timestamps_;
  /// By descriptor, so that sockets without timestamps pay nothing for them.
  std::vector<packet_times> packet_times_;
};

/// A non-blocking stream socket, bound to `local` if that is given. On failure it is empty, and errno says
/// why.
descriptor new_socket(int family, address_view local);

}  // namespace cowrk::io
