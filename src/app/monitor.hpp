#pragma once

#include "analysis/abort_watch.hpp"
#include "app/job.hpp"
#include "app/live_view.hpp"
#include "app/progress_lines.hpp"
#include "app/request_log_writer.hpp"
#include "app/scraper.hpp"

namespace cowrk::app {

/// Follows one run from the main thread, and feeds all that shows or judges it while it goes on.
class monitor final : public engine::run_observer {
 public:
  monitor(const context& call, const job& prepared, const run_role& role);

  /// Null unless requests are logged.
  client::request_log* request_queue() { return request_log_ ? &request_log_->queue : nullptr; }
  [[nodiscard]] const std::optional<metrics::check_verdict>& aborted_by() const { return aborted_by_; }
  /// After this process has ended its part.
  void end_request_log();
  /// Likewise: adds the scraped series.
  void end_scraping(metrics::run_result& result);
  /// After every process has ended its part: writes what is left.
  void finish();

 private:
  void before_start(const engine::plan& plan) override;
  [[nodiscard]] time_point earliest_start() const override { return earliest_start_; }
  void on_update(const metrics::run_result& latest) override;
  void on_interval(const metrics::interval& ended) override { log(&ended); }
  void on_tick(duration elapsed) override;
  metrics::server_use take_server_use() override;
  bool wants_stop() override;

  void log(const metrics::interval* ended);
  void share(const metrics::run_result* latest);
  void show(metrics::run_result& update);
  [[nodiscard]] std::vector<std::string> failing_checks() const;

  const context& call_;
  const job& job_;
  const run_role& role_;
  metrics::run_result so_far_;
  analysis::abort_watch aborts_;
  std::optional<metrics::check_verdict> aborted_by_;
  time_point earliest_start_;
  std::optional<live_view> view_;
  std::optional<progress_lines> progress_;
  std::optional<request_log_writer> request_log_;
  std::deque<scraper> scrapers_;
};

}  // namespace cowrk::app
