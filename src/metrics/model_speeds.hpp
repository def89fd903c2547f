#pragma once

#include <array>

namespace cowrk::metrics {

struct run_result;

/// What one load costs a model's users, and what it yields. A figure that was not measured is zero.
struct model_speeds {
  double tokens_per_second = 0;
  /// As one user sees them come.
  double user_tokens_per_second = 0;
  double ttft_p50_us = 0;
  double ttft_p99_us = 0;
  double tpot_p50_us = 0;
  double tpot_p99_us = 0;

  [[nodiscard]] bool any() const { return ttft_p99_us > 0; }
};

struct speed_figure {
  /// In the result file.
  const char* name;
  const char* title;
  double model_speeds::* member;
  bool is_time;
};

inline constexpr std::array<speed_figure, 6> speed_figures{{
    {"tokens_per_second", "Tokens/sec", &model_speeds::tokens_per_second, false},
    {"user_tokens_per_second", "For each user", &model_speeds::user_tokens_per_second, false},
    {"ttft_p50_us", "ttft p50", &model_speeds::ttft_p50_us, true},
    {"ttft_p99_us", "ttft p99", &model_speeds::ttft_p99_us, true},
    {"tpot_p50_us", "tpot p50", &model_speeds::tpot_p50_us, true},
    {"tpot_p99_us", "tpot p99", &model_speeds::tpot_p99_us, true},
}};

model_speeds speeds_of(const run_result& run);

}  // namespace cowrk::metrics
