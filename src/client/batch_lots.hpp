#pragma once

#include "metrics/request_sample.hpp"

namespace cowrk::client {

/// The lots of a batch's requests, from one draw. They lie evenly apart from a random start, and go round
/// from a random request, so each is fair, and the least is known without a look at all.
class batch_lots {
 public:
  using lot = metrics::request_sample::lot;

  void draw(std::uint64_t random, std::size_t count) noexcept {
    __extension__ using wide = unsigned __int128;
    if (count != count_ && count > 0) [[unlikely]] {
      count_ = static_cast<std::uint32_t>(count);
      step_ = metrics::request_sample::any_lot / count;
    }
    least_ = static_cast<lot>(wide{random} * step_ >> 64U);
    first_ = static_cast<std::uint32_t>((random & UINT32_MAX) * count_ >> 32U);
  }

  [[nodiscard]] lot least() const noexcept { return least_; }
  [[nodiscard]] lot of(std::size_t index) const noexcept {
    return least_ + (index >= first_ ? index - first_ : index + count_ - first_) * step_;
  }

 private:
  lot least_ = 0;
  lot step_ = metrics::request_sample::any_lot;
  std::uint32_t count_ = 1;
  std::uint32_t first_ = 0;
};

}  // namespace cowrk::client
