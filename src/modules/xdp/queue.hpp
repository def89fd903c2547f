#pragma once

#include <xdp/xsk.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "modules/xdp/device.hpp"

namespace cowrk::xdp {

/// One thread's socket on one queue. Only that thread uses its rings.
struct queue_socket {
  xsk_socket* handle = nullptr;
  xsk_ring_cons incoming{};
  xsk_ring_prod outgoing{};
  bool is_zero_copy = false;

  [[nodiscard]] int fd() const { return xsk_socket__fd(handle); }
  /// The frames that came for it and found no room.
  [[nodiscard]] std::uint64_t dropped_frames() const;
};

/// One queue of an interface. The kernel makes all its sockets share the frames, and the two rings through
/// which frames go back and forth, so those are under a lock. A frame is known by its offset.
class queue {
 public:
  static constexpr std::size_t frame_size = 2048;
  static constexpr std::uint32_t send_ring_size = 512;

  queue(const device& interface, unsigned number);
  queue(const queue&) = delete;
  queue& operator=(const queue&) = delete;
  ~queue();

  /// It lasts as long as the queue.
  queue_socket& add_socket();

  [[nodiscard]] char* frame(std::uint64_t offset) const { return frames_ + offset; }
  [[nodiscard]] std::uint32_t receive_frames() const { return receive_frames_; }
  /// Hands frames that have been read back to the kernel.
  void refill(std::span<const std::uint64_t> frames);
  /// Whether the driver waits for a system call before it receives more.
  [[nodiscard]] bool needs_wakeup() const { return xsk_ring_prod__needs_wakeup(&fill_) != 0; }
  /// Adds up to `most` frames that are free for sending.
  void take_free(std::vector<std::uint64_t>& into, std::size_t most);
  void give_back_free(std::span<const std::uint64_t> frames);
  /// Hands the kernel the next `count` frames of the socket's outgoing ring.
  void submit(queue_socket& sender, std::uint32_t count);

 private:
  /// Each thread holds up to a batch of them.
  static constexpr std::uint32_t send_frames = 4096;

  [[nodiscard]] std::size_t memory_size() const { return (receive_frames_ + send_frames) * frame_size; }

  const device& interface_;
  unsigned number_;
  std::uint32_t receive_frames_;
  char* frames_ = nullptr;
  xsk_umem* registration_ = nullptr;
  std::deque<queue_socket> sockets_;
  std::mutex guard_;
  xsk_ring_prod fill_{};
  xsk_ring_cons sent_{};
  std::vector<std::uint64_t> free_;
  /// A sent frame reaches its next thread through the kernel. TSan cannot see that order, but it sees this.
  std::atomic<std::uint32_t> submissions_ = 0;
};

}  // namespace cowrk::xdp
