#pragma once

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <utility>
#include <vector>

#include "io/xdp/link.hpp"
#include "modules/xdp/queue.hpp"

namespace cowrk::xdp {

/// How one thread sends through one card. Its calls are those of `link`.
class outlet {
 public:
  outlet(queue& frames, queue_socket& sender) : queue_(frames), sender_(sender) {}
  outlet(const outlet&) = delete;
  outlet& operator=(const outlet&) = delete;
  ~outlet() { queue_.give_back_free(free_frames_); }

  char* begin_frame() {
    if (free_frames_.empty()) queue_.take_free(free_frames_, io::xdp::link::batch_size);
    if (free_frames_.empty() || xsk_prod_nb_free(&sender_.outgoing, 1) == 0) return nullptr;
    return queue_.frame(free_frames_.back());
  }

  void end_frame(std::size_t size) {
    std::uint32_t place = 0;
    xsk_ring_prod__reserve(&sender_.outgoing, 1, &place);
    *xsk_ring_prod__tx_desc(&sender_.outgoing, place) = {free_frames_.back(),
                                                         static_cast<std::uint32_t>(size), 0};
    free_frames_.pop_back();
    ++unsubmitted_;
  }

  bool flush() {
    if (unsubmitted_ > 0) queue_.submit(sender_, std::exchange(unsubmitted_, 0));
    // A call that copies sends only so many frames.
    for (std::uint32_t left = unsent(); left > 0;) {
      if (xsk_ring_prod__needs_wakeup(&sender_.outgoing) == 0) return true;
      if (sendto(sender_.fd(), nullptr, 0, MSG_DONTWAIT, nullptr, 0) < 0 && errno == EBUSY) ++refused_frames_;
      if (sender_.is_zero_copy) return true;
      if (const std::uint32_t before = std::exchange(left, unsent()); left == before) return false;
    }
    return true;
  }

  std::uint32_t unsent() {
    return queue::send_ring_size - xsk_prod_nb_free(&sender_.outgoing, queue::send_ring_size);
  }
  [[nodiscard]] std::uint64_t refused_frames() const { return refused_frames_; }
  [[nodiscard]] bool is_zero_copy() const { return sender_.is_zero_copy; }

 private:
  queue& queue_;
  queue_socket& sender_;
  std::vector<std::uint64_t> free_frames_;
  std::uint32_t unsubmitted_ = 0;
  std::uint64_t refused_frames_ = 0;
};

}  // namespace cowrk::xdp
