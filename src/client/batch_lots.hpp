#pragma once

#include "metrics/request_sample.hpp"

namespace cowrk::client {

/// The lots of a batch's requests, from one draw. They lie evenly apart from a random start, and go round
/// from a random request, so each is fair, and the least is known without a look at all.
class batch_lots {
 public:
  using lot = metrics::request_sample::lot;

  void draw(std::uint64_t random, std::size_t count) noexcept {
    least_ = count > 1 ? random / count : random;
  }

  [[nodiscard]] lot least() const noexcept { return least_; }
  [[nodiscard]] lot of(std::size_t index, std::size_t count) const noexcept {
    // The least lot's low digits are as good as a draw of their own.
    return count > 1 ? least_ + (least_ + index) % count * (metrics::request_sample::any_lot / count)
                     : least_;
  }

 private:
  lot least_ = 0;
};

}  // namespace cowrk::client
