#pragma once

#include <cowrk/result.hpp>

#include <bit>
#include <cmath>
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

/// Whole numbers that are as uneven in popularity as real keys: the nth from `lowest` has a chance in
/// proportion to 1 / n^exponent. Whatever the range, a draw takes constant time and needs no table.
class zipf_distribution {
 public:
  /// Both ends are included. With an exponent of 0, all are equally likely. Throws a `setup_error`.
  zipf_distribution(std::int64_t lowest, std::int64_t highest, double exponent = 1)
      : lowest_(static_cast<std::uint64_t>(lowest)),
        last_offset_(static_cast<std::uint64_t>(highest) - lowest_),
        exponent_(exponent) {
    if (lowest > highest) throw setup_error("a Zipf distribution's lowest number is above its highest");
    if (!(exponent >= 0 && std::isfinite(exponent)))
      throw setup_error("a Zipf distribution's exponent must be a finite number from 0 up");
    first_end_ = area_to(1.5);
    whole_area_ = 1 + (area_to(static_cast<double>(last_offset_) + 1.5) - first_end_);
    sure_from_ = place_of(area_to(2.5) - weight_of(2)) - 2;
  }

  /// This is Hörmann and Derflinger's rejection-inversion. It draws a place under the curve 1 / x^exponent,
  /// and rounds that to a rank. The area around a rank exceeds the rank's weight, so the excess is drawn
  /// again.
  std::int64_t operator()(random_source& random) const {
    while (true) {
      const double beyond_first = random.fraction() * whole_area_ - 1;
      if (beyond_first < 0) return static_cast<std::int64_t>(lowest_);
      const double area = first_end_ + beyond_first;
      const double place = place_of(area);
      if (!(place < 0x1p64)) continue;
      auto offset = static_cast<std::uint64_t>(place - 0.5);
      // A double cannot tell such high ranks from their neighbours, so the bits below the top 32 are drawn.
      if (offset > UINT32_MAX) offset ^= random() >> (96U - static_cast<unsigned>(std::bit_width(offset)));
      if (offset > last_offset_) continue;
      const double rank = static_cast<double>(offset) + 1;
      if (rank > flat_from || place - rank >= sure_from_ || area >= area_to(rank + 0.5) - weight_of(rank))
        return static_cast<std::int64_t>(lowest_ + offset);
    }
  }

 private:
  /// From this rank on, the excess is smaller than the error of working it out.
  static constexpr double flat_from = 0x1p20;

  [[nodiscard]] double weight_of(double rank) const { return std::pow(rank, -exponent_); }
  /// The area under the curve from 1 to `place`, in a form that stays exact for exponents near 1.
  [[nodiscard]] double area_to(double place) const {
    const double power = 1 - exponent_;
    return power == 0 ? std::log(place) : std::expm1(power * std::log(place)) / power;
  }
  /// The inverse of that.
  [[nodiscard]] double place_of(double area) const {
    const double power = 1 - exponent_;
    return std::exp(power == 0 ? area : std::log1p(power * area) / power);
  }

  std::uint64_t lowest_;
  std::uint64_t last_offset_;
  double exponent_;
  /// The first rank gets exactly its weight of 1, which ends at this area.
  double first_end_ = 0;
  double whole_area_ = 0;
  /// A shortcut: if a place minus its rank is at least this, it is not in the excess.
  double sure_from_ = 0;
};

}  // namespace cowrk
