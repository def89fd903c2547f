#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <string_view>

// An arrival is one request that the plan or a script asked for, with its redirects and its attempts to send
// again. When the run has ended, each has exactly one outcome. docs/results.md defines them.
namespace cowrk::metrics {

enum class outcome : std::uint8_t { good, late, wrong, failed, overdue, undecided };

inline constexpr std::array all_outcomes{outcome::good,   outcome::late,    outcome::wrong,
                                         outcome::failed, outcome::overdue, outcome::undecided};

constexpr std::string_view name_of(outcome which) {
  constexpr std::array<std::string_view, all_outcomes.size()> names{"good",   "late",    "wrong",
                                                                    "failed", "overdue", "undecided"};
  return names[static_cast<std::size_t>(which)];
}

/// What an arrival had when it ended, or when the run did.
enum class ending : std::uint8_t {
  /// Or a stream that is alive and has met its expectations.
  right_answer,
  wrong_answer,
  /// It ended without an answer.
  lost,
  /// It is open or unsent.
  waiting,
};

/// `timed_out` is whether it has waited for the timeout.
constexpr outcome outcome_of(ending how, bool timed_out) {
  switch (how) {
    case ending::right_answer: return timed_out ? outcome::late : outcome::good;
    case ending::wrong_answer: return outcome::wrong;
    case ending::lost: return outcome::failed;
    default: return timed_out ? outcome::overdue : outcome::undecided;
  }
}

class outcome_counts {
 public:
  std::uint64_t& operator[](outcome which) { return counts_[static_cast<std::size_t>(which)]; }
  std::uint64_t operator[](outcome which) const { return counts_[static_cast<std::size_t>(which)]; }

  [[nodiscard]] std::uint64_t total() const {
    return std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0});
  }
  [[nodiscard]] std::uint64_t decided() const { return total() - (*this)[outcome::undecided]; }
  [[nodiscard]] std::uint64_t bad() const { return decided() - (*this)[outcome::good]; }

  void merge(const outcome_counts& other) {
    for (const outcome which : all_outcomes) (*this)[which] += other[which];
  }
  bool operator==(const outcome_counts&) const = default;

 private:
  std::array<std::uint64_t, all_outcomes.size()> counts_{};
};

}  // namespace cowrk::metrics
