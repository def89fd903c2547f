#include "io/uring/locked_memory.hpp"

#include <liburing.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "core/errors.hpp"

namespace cowrk::io {
namespace {

/// What one thread locks: its submission entries, its two rings, and its ring of provided buffers.
std::size_t locked_bytes(const executor_options& options) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const auto whole_pages = [page](std::size_t bytes) { return (bytes + page - 1) / page * page; };
  constexpr std::size_t ring_heads = 1024;
  const std::size_t entries = std::bit_ceil(options.queue_depth);
  return whole_pages(entries * sizeof(io_uring_sqe)) +
         whole_pages(ring_heads + entries * (4 * sizeof(io_uring_cqe) + sizeof(unsigned))) +
         whole_pages(options.ring_buffers * sizeof(io_uring_buf));
}

/// Not every kernel counts rings, and none does for a process with CAP_IPC_LOCK. Only a trial tells.
bool rings_count_against(const rlimit& limit) {
  const rlimit nothing{0, limit.rlim_max};
  setrlimit(RLIMIT_MEMLOCK, &nothing);
  io_uring trial{};
  const int status = io_uring_queue_init(1, &trial, 0);
  setrlimit(RLIMIT_MEMLOCK, &limit);
  if (status == 0) io_uring_queue_exit(&trial);
  return status == -ENOMEM;
}

}  // namespace

void fit_locked_memory(executor_options& options, std::size_t threads) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  // All of a user's processes share the limit, so half is left for the others, and for the server of --self.
  const std::size_t share = limit.rlim_cur / 2 / threads;
  if (locked_bytes(options) <= share || !rings_count_against(limit)) return;

  executor_options smaller = options;
  while (locked_bytes(smaller) > share) {
    if (smaller.queue_depth == 1) {
      fail("io_uring is not available: the locked-memory limit is too low (raise ulimit -l to {})",
           2 * threads * locked_bytes(options) / 1024);
    }
    smaller.queue_depth = std::bit_ceil(smaller.queue_depth) / 2;
    smaller.ring_buffers = std::min(smaller.ring_buffers, std::max(256U, smaller.queue_depth));
  }
  options = smaller;
}

}  // namespace cowrk::io
