#pragma once

#include <liburing.h>

#include <vector>

#include "io/operation.hpp"
#include "io/options.hpp"

namespace cowrk::io {

/// Owns an io_uring instance, set up with the best flags that this kernel takes.
class ring {
 public:
  explicit ring(const executor_options& options);
  ring(const ring&) = delete;
  ring& operator=(const ring&) = delete;
  ~ring() { io_uring_queue_exit(&ring_); }

  io_uring* get() noexcept { return &ring_; }
  [[nodiscard]] int fd() const noexcept { return ring_.ring_fd; }
  bool supports_multishot_recv();

 private:
  io_uring ring_{};
};

/// The provided buffers that multishot reads fill.
/// Only as many circulate as the load has needed, since the kernel touches each one in turn.
class buffer_ring final : public buffer_owner {
 public:
  buffer_ring(ring& owner, const executor_options& options);
  buffer_ring(const buffer_ring&) = delete;
  buffer_ring& operator=(const buffer_ring&) = delete;
  ~buffer_ring();

  /// False if the kernel refused the ring.
  [[nodiscard]] bool usable() const noexcept { return circulating_ > 0; }
  /// Adds to the buffers in circulation, up to the ring's size.
  void grow();

  /// Whether most buffers are with the kernel, and not lent out or queued for a reader.
  [[nodiscard]] bool is_mostly_free() const noexcept { return held_ < circulating_ / 2; }

  lease take(std::uint16_t id, std::size_t size) {
    ++held_;
    return {*this, storage_ + id * stride_, size};
  }
  void give_back(char* buffer) noexcept override;

  /// Keeps a filled buffer until the socket is read.
  void enqueue(socket_state& socket, std::uint16_t id, std::size_t size);
  lease dequeue(socket_state& socket);

 private:
  struct queue_entry {
    std::uint32_t size;
    std::uint16_t next;
  };

  ring& owner_;
  unsigned capacity_;
  unsigned circulating_ = 0;
  unsigned held_ = 0;
  unsigned buffer_size_;
  std::size_t stride_;
  std::size_t mapped_size_;
  io_uring_buf_ring* entries_ = nullptr;
  char* storage_ = nullptr;
  std::vector<queue_entry> queue_entries_;
};

}  // namespace cowrk::io
