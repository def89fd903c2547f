#pragma once

#include <condition_variable>
#include <mutex>

#include "metrics/run_result.hpp"
#include "serve/server.hpp"

namespace cowrk::app {

/// Serves /metrics for --prometheus. Its counters go on across the runs of a sweep or a search.
class metrics_endpoint {
 public:
  /// Throws a setup_error if it cannot listen there.
  explicit metrics_endpoint(const net::host_port& where);

  [[nodiscard]] std::string url() const { return "http://" + server_.authority() + "/metrics"; }

  void add(const metrics::run_result& update);
  /// Puts the run's final figures in place of its updates.
  void end_run(const metrics::run_result& result);
  /// If it is scraped regularly, waits for one more scrape, so that the final figures are not lost.
  void await_last_scrape();

 private:
  [[nodiscard]] serve::server_options options();
  std::string scrape();

  std::mutex mutex_;
  std::condition_variable scraped_;
  metrics::run_result earlier_runs_;
  metrics::run_result totals_;
  double active_users_ = 0;
  time_point last_scrape_ = never;
  duration scrape_gap_{};
  bool has_unscraped_ = false;
  serve::embedded_server server_;
};

}  // namespace cowrk::app
