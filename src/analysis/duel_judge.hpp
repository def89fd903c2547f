#pragma once

#include "analysis/failure_growth.hpp"
#include "analysis/regression_limits.hpp"

namespace cowrk::analysis {

/// Tells from rounds of measurements whether a new build is slower than an old one. Its verdicts may be
/// looked at after every round.
class duel_judge {
 public:
  duel_judge(regression_limits limits, load_traits load);

  /// What each build has done in one round. Rounds must be independent of each other. The long ones must also
  /// be within the limits by themselves, since only they show what comes late in a server's life.
  void add_round(const metrics::run_result& of_old, const metrics::run_result& of_new, bool is_long = false);

  /// Whether more rounds would change nothing.
  [[nodiscard]] bool is_settled() const;
  [[nodiscard]] bool has_passed() const;
  /// Whether the long rounds so far are beyond a limit, so that only more of them can settle it.
  [[nodiscard]] bool doubts_long_rounds() const;
  /// No more rounds will come. If it is not settled, less evidence now makes a regression.
  void take_last_look();

  [[nodiscard]] std::uint64_t rounds() const { return rounds_; }
  [[nodiscard]] double confidence() const { return 1 - risk_; }
  [[nodiscard]] const std::vector<metrics::paired_figure>& figures() const { return figures_; }
  /// One for each figure that has a limit, and those of the failures.
  [[nodiscard]] std::vector<metrics::check_verdict> findings() const;
  /// Of the figures that have no limit, but are clearly worse.
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// About how many rounds in all would settle it. Zero if it is settled.
  [[nodiscard]] std::uint64_t rounds_needed() const;

 private:
  /// Of one figure: the logarithms of its ratios, turned so that higher is worse.
  struct evidence {
    metrics::confidence_sequence all_rounds;
    metrics::confidence_sequence long_rounds;
    /// Why a round had no value, if it says.
    std::string problem;
  };

  void choose_figures();
  void measure(std::size_t index, const metrics::run_result& of_old, const metrics::run_result& of_new,
               bool is_long);
  [[nodiscard]] metrics::verdict judge(std::size_t index) const;
  [[nodiscard]] bool is_old_broken() const;

  regression_limits limits_;
  load_traits load_;
  std::vector<limited_figure> wanted_;
  double risk_ = 0;
  std::vector<metrics::paired_figure> figures_;
  std::vector<evidence> evidence_;
  failure_growth bad_outcomes_;
  failure_growth failed_checks_;
  std::uint64_t rounds_ = 0;
  std::uint64_t saturated_rounds_ = 0;
  bool is_time_up_ = false;
};

/// Such as "+3.1%, from +1.0% to +5.2%".
std::string describe_change(const metrics::ratio_estimate& change);

}  // namespace cowrk::analysis
