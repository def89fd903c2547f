#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "core/clock.hpp"

namespace cowrk::io {

class executor;

enum class executor_kind : std::uint8_t {
  automatic,
  uring,
  uring_unbatched,
  epoll,
  poll,
  select,
  blocking,
  xdp
};

std::string_view name_of(executor_kind kind);
executor_kind parse_executor_kind(std::string_view name);

struct executor_options {
  executor_kind kind = executor_kind::automatic;
  unsigned queue_depth = 1024;
  std::size_t recv_buffer = 16384;
  bool multishot = true;
  /// The most buffers in the provided-buffer ring: a power of two.
  unsigned ring_buffers = 1024;
  /// If set, a kernel thread polls the submission queue until it has been idle for this long.
  std::optional<duration> sqpoll_idle;
  /// Whether the TCP sockets that it opens have `packet_times`. Only for io_uring and epoll.
  bool kernel_timestamps = false;
  /// Lets another thread or a signal handler end `run`, within a tenth of a second.
  const std::atomic<bool>* stop_flag = nullptr;
  /// If set, it makes the executor in place of `kind`. The simulator comes in this way.
  std::function<std::unique_ptr<executor>(const executor_options&)> factory;
};

}  // namespace cowrk::io
