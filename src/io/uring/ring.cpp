#include "io/uring/ring.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <thread>

#include "core/errors.hpp"

namespace cowrk::io {
namespace {

std::string_view likely_cause(int number) {
  switch (number) {
    case EPERM: return " (a seccomp profile or kernel.io_uring_disabled blocks it)";
    case ENOSYS: return " (the kernel lacks it, or a seccomp profile blocks it)";
    case ENOMEM: return " (raise the locked-memory limit, ulimit -l)";
    default: return "";
  }
}

int set_up(io_uring& instance, unsigned entries, const executor_options& options) {
  constexpr unsigned always = IORING_SETUP_CQSIZE | IORING_SETUP_CLAMP;
  const unsigned polling = options.sqpoll_idle ? IORING_SETUP_SQPOLL : 0U;
  const unsigned deferred = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
  int status = -EINVAL;
  for (const unsigned tuning : {(polling != 0 ? polling : deferred) | IORING_SETUP_SUBMIT_ALL, polling}) {
    io_uring_params params{};
    params.flags = always | tuning;
    params.cq_entries = entries * 4;
    const auto idle = std::chrono::ceil<std::chrono::milliseconds>(options.sqpoll_idle.value_or(duration{}));
    params.sq_thread_idle = static_cast<unsigned>(idle.count());
    status = io_uring_queue_init_params(entries, &instance, &params);
    if (status != -EINVAL) break;
  }
  return status;
}

}  // namespace

ring::ring(const executor_options& options) {
  unsigned entries = options.queue_depth;
  int status = set_up(ring_, entries, options);
  // Rings count against the locked-memory limit, and the kernel frees closed ones a little later.
  for (int tries = 0; status == -ENOMEM && tries < 20; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    status = set_up(ring_, entries, options);
  }
  while (status == -ENOMEM && entries > 1) status = set_up(ring_, entries /= 2, options);
  if (status < 0) fail("io_uring is not available: {}{}", describe_errno(-status), likely_cause(-status));
  if ((ring_.features & IORING_FEAT_CQE_SKIP) == 0) {
    io_uring_queue_exit(&ring_);
    fail("io_uring is too old: it needs Linux 5.17 or later");
  }
  io_uring_register_ring_fd(&ring_);
}

bool ring::supports_multishot_recv() {
  // Multishot recv cannot be probed, but it came in the same release as zero-copy send.
  io_uring_probe* probe = io_uring_get_probe_ring(&ring_);
  const bool supported = probe != nullptr && io_uring_opcode_supported(probe, IORING_OP_SEND_ZC) != 0;
  io_uring_free_probe(probe);
  return supported;
}

buffer_ring::buffer_ring(ring& owner, const executor_options& options)
    : owner_(owner),
      capacity_(options.ring_buffers),
      buffer_size_(static_cast<unsigned>(options.recv_buffer)),
      // The odd number of cache lines keeps the buffers' first bytes out of one cache set.
      stride_((options.recv_buffer + 63) / 64 * 64 + 192),
      mapped_size_(capacity_ * (sizeof(io_uring_buf) + stride_)),
      queue_entries_(capacity_) {
  if (!options.multishot || !owner.supports_multishot_recv()) return;
  void* memory =
      mmap(nullptr, mapped_size_, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_PRIVATE | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return;
  madvise(memory, mapped_size_, MADV_NOHUGEPAGE);
  entries_ = static_cast<io_uring_buf_ring*>(memory);
  storage_ = static_cast<char*>(memory) + capacity_ * sizeof(io_uring_buf);
  io_uring_buf_reg registration{};
  registration.ring_addr = reinterpret_cast<std::uintptr_t>(memory);
  registration.ring_entries = capacity_;
  if (io_uring_register_buf_ring(owner.get(), &registration, 0) == 0) grow();
}

buffer_ring::~buffer_ring() {
  if (usable()) io_uring_unregister_buf_ring(owner_.get(), 0);
  if (entries_ != nullptr) munmap(entries_, mapped_size_);
}

void buffer_ring::grow() {
  const unsigned wanted = std::min(capacity_, std::max(64U, circulating_ + 2));
  while (circulating_ < wanted) take(static_cast<std::uint16_t>(circulating_++), 0).reset();
}

void buffer_ring::give_back(char* buffer) noexcept {
  const auto id = static_cast<std::uint16_t>(static_cast<std::size_t>(buffer - storage_) / stride_);
  // liburing's helper indexes a flexible array member, which C++ lays out differently with some headers.
  io_uring_buf& entry = reinterpret_cast<io_uring_buf*>(entries_)[entries_->tail & (capacity_ - 1)];
  entry.addr = reinterpret_cast<std::uintptr_t>(buffer);
  entry.len = buffer_size_;
  entry.bid = id;
  io_uring_buf_ring_advance(entries_, 1);
  --held_;
}

void buffer_ring::enqueue(socket_state& socket, std::uint16_t id, std::size_t size) {
  queue_entries_[id] = {static_cast<std::uint32_t>(size), socket_state::no_buffer};
  (socket.queued++ == 0 ? socket.first_queued : queue_entries_[socket.last_queued].next) = id;
  socket.last_queued = id;
  ++held_;
}

lease buffer_ring::dequeue(socket_state& socket) {
  const std::uint16_t id = socket.first_queued;
  socket.first_queued = queue_entries_[id].next;
  --socket.queued;
  --held_;
  return take(id, queue_entries_[id].size);
}

}  // namespace cowrk::io
