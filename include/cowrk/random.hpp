#pragma once

#include <cstdint>
#include <initializer_list>

namespace cowrk {

/// A small, fast generator (SplitMix64) that gives the same numbers on every platform.
/// It also works with the distributions of <random>. It is not for secrets.
class random_source {
 public:
  using result_type = std::uint64_t;

  /// Different keys under one seed give unrelated sequences.
  explicit random_source(std::uint64_t seed, std::initializer_list<std::uint64_t> keys = {}) : state_(seed) {
    for (const std::uint64_t key : keys) state_ = (*this)() ^ key;
    state_ = (*this)();
  }

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }

  result_type operator()() noexcept {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  /// From 0 up to, but not including, 1.
  double fraction() noexcept { return static_cast<double>((*this)() >> 11U) * 0x1p-53; }

  /// From `lowest` to `highest`, both included.
  std::int64_t between(std::int64_t lowest, std::int64_t highest) noexcept {
    __extension__ using wide = unsigned __int128;
    if (highest <= lowest) return lowest;
    const wide choices = wide{static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(lowest)} + 1;
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(lowest) +
                                     static_cast<std::uint64_t>((choices * (*this)()) >> 64U));
  }

 private:
  std::uint64_t state_;
};

}  // namespace cowrk
