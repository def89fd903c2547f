#pragma once

#include <atomic>
#include <thread>

#include "app/scrape_log.hpp"
#include "client/route.hpp"
#include "engine/plan.hpp"
#include "wire/request_batch.hpp"

namespace cowrk::app {

/// Reads one URL's Prometheus metrics once an interval, on a thread of its own.
class scraper {
 public:
  /// Reads them once, and throws a setup_error if that fails.
  scraper(const scrape_options::source& from, const std::vector<metric_choice>& chosen,
          const engine::plan& run);
  scraper(const scraper&) = delete;
  scraper& operator=(const scraper&) = delete;
  ~scraper() { is_ending_ = true; }

  void start(time_point counting_from);
  /// Adds the series and any warning. Returns the chosen metrics that it never saw.
  std::vector<metric_choice> finish(metrics::run_result& result);

 private:
  std::string fetch();
  void scrape();
  void scrape_each_interval(const std::stop_token& stop);

  std::string shown_url_;
  duration interval_;
  client::options how_;
  client::route route_;
  wire::request_batch request_;
  scrape_log log_;
  time_point counting_from_ = never;
  time_point scraped_at_;
  std::uint64_t scrapes_ = 0;
  std::uint64_t failures_ = 0;
  std::string first_failure_;
  std::atomic<bool> is_ending_ = false;
  std::jthread thread_;
};

}  // namespace cowrk::app
