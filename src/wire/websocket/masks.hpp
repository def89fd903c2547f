#pragma once

#include <cowrk/random.hpp>

#include <array>
#include <cstring>

namespace cowrk::wire {

/// The keys that mask a client's frames. They are drawn many at a time.
class mask_supply {
 public:
  explicit mask_supply(std::uint64_t seed) : random_(seed) {}

  std::uint32_t next() noexcept {
    if (left_ == 0) [[unlikely]]
      refill();
    return keys_[--left_];
  }

 private:
  void refill() noexcept {
    for (; left_ < keys_.size(); left_ += 2) {
      const std::uint64_t two = random_();
      std::memcpy(&keys_[left_], &two, sizeof two);
    }
  }

  std::size_t left_ = 0;
  random_source random_;
  std::array<std::uint32_t, 128> keys_{};
};

}  // namespace cowrk::wire
