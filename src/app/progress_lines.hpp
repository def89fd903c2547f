#pragma once

#include "metrics/run_result.hpp"

namespace cowrk::app {

/// Such as "200:9120 503:14", the commonest first.
std::string status_summary(const metrics::status_counts& statuses, std::size_t most);

/// The rate of events, and the time to the first token.
std::string stream_summary(const metrics::run_result& update);

/// Prints a plain line to standard error once in each period, for --progress.
class progress_lines {
 public:
  progress_lines(duration period, std::string label)
      : period_s_(to_seconds(period)), label_(std::move(label)) {}

  /// `failing` names the checks that do not hold so far.
  void add(const metrics::run_result& update, const std::vector<std::string>& failing);
  void note_warmup(duration elapsed);

 private:
  void print(std::string_view text) const;

  double period_s_;
  std::string label_;
  double elapsed_s_ = 0;
  double lines_ = 0;
  double warmup_lines_ = 0;
  metrics::run_result unprinted_;
};

}  // namespace cowrk::app
