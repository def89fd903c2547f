#pragma once

#include <deque>
#include <optional>
#include <string>

#include "engine/plan.hpp"
#include "metrics/run_result.hpp"

namespace cowrk::app {

/// One line of progress on standard error, redrawn in place and erased at the end.
class live_view {
 public:
  /// Whether standard error is a terminal that can do that.
  static bool is_possible();

  /// `part` is the share of the run that the updates hold.
  live_view(const engine::plan& plan, metrics::shard_id part, std::string label);
  live_view(const live_view&) = delete;
  live_view& operator=(const live_view&) = delete;
  ~live_view();

  /// `failing` names the checks that do not hold so far.
  void add(const metrics::run_result& update, std::vector<std::string> failing);
  void draw(duration elapsed);

 private:
  struct piece;

  [[nodiscard]] std::vector<piece> pieces(duration elapsed) const;
  [[nodiscard]] std::string sparkline() const;

  const engine::plan& plan_;
  metrics::shard_id part_;
  std::string label_;
  bool colour_;
  bool unicode_;
  std::deque<double> rates_;
  std::uint64_t p50_us_ = 0;
  std::uint64_t p99_us_ = 0;
  std::uint64_t responses_ = 0;
  std::uint64_t errors_ = 0;
  metrics::status_counts statuses_;
  std::vector<std::string> failing_;
  std::string streams_;
  std::string shown_;
};

}  // namespace cowrk::app
