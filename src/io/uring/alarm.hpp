#pragma once

#include <liburing.h>

#include <algorithm>
#include <utility>

#include "core/clock.hpp"

namespace cowrk::io {

/// How long a wait for `until` may take.
inline __kernel_timespec ring_time_left(time_point until) {
  const auto left = std::max(until - clock::now(), duration::zero()).count();
  return {left / 1'000'000'000, left % 1'000'000'000};
}

/// One timeout that stays in the ring while the loop sleeps and wakes. A timeout for each wait would have the
/// kernel program the hardware timer twice a wait, which in a virtual machine costs as much as a response.
///
/// It is only ever brought forward, so it may ring early, for a deadline that has gone.
class ring_alarm {
 public:
  /// `user_data` will be that of the CQE with which it rings.
  explicit ring_alarm(std::uint64_t user_data) noexcept : user_data_(user_data) {}

  [[nodiscard]] bool rings_by(time_point until) const noexcept { return rings_at_ <= until; }

  /// If it has rung unseen, the update fails, and the CQE of its ringing ends the wait.
  void set(io_uring_sqe* sqe, time_point until, std::uint64_t user_data_of_update) {
    // Not an absolute time, which many kernels read outside the process's time namespace.
    left_ = ring_time_left(until);
    if (std::exchange(rings_at_, until) == never) {
      io_uring_prep_timeout(sqe, &left_, 0, 0);
      sqe->user_data = user_data_;
    } else {
      io_uring_prep_timeout_update(sqe, &left_, user_data_, 0);
      sqe->user_data = user_data_of_update;
      sqe->flags |= IOSQE_CQE_SKIP_SUCCESS;
    }
  }

  void note_ringing() noexcept { rings_at_ = never; }

 private:
  std::uint64_t user_data_;
  time_point rings_at_ = never;
  __kernel_timespec left_{};
};

}  // namespace cowrk::io
