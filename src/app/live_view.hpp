#pragma once

#include <deque>
#include <optional>
#include <string>

#include "engine/plan.hpp"
#include "metrics/recorder.hpp"

namespace cowrk::app {

/// One line of progress on standard error, redrawn in place and erased at the end.
class live_view {
 public:
  /// Whether standard error is a terminal that can do that.
  static bool is_possible();

  live_view(const engine::plan& plan, std::string label);
  live_view(const live_view&) = delete;
  live_view& operator=(const live_view&) = delete;
  ~live_view();

  void add(const metrics::slice& latest);
  void draw(duration elapsed);

 private:
  struct piece;

  [[nodiscard]] std::vector<piece> pieces(duration elapsed) const;
  [[nodiscard]] std::string sparkline() const;

  const engine::plan& plan_;
  std::string label_;
  bool colour_;
  bool unicode_;
  std::deque<double> rates_;
  std::uint64_t p50_us_ = 0;
  std::uint64_t p99_us_ = 0;
  std::uint64_t responses_ = 0;
  std::uint64_t errors_ = 0;
  std::string shown_;
};

}  // namespace cowrk::app
