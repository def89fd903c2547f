#include "app/metrics_endpoint.hpp"

#include "report/prometheus_text.hpp"
#include "system/files.hpp"
#include "system/interrupt.hpp"

namespace cowrk::app {

using namespace std::chrono_literals;

metrics_endpoint::metrics_endpoint(const net::host_port& where) : server_(options(), where) {}

serve::server_options metrics_endpoint::options() {
  return {.kind = serve::service_kind::metrics, .executor = {io::executor_kind::epoll}, .metrics = [this] {
            return scrape();
          }};
}

void metrics_endpoint::add(const metrics::run_result& update) {
  const std::lock_guard lock(mutex_);
  totals_.merge(update);
  if (update.duration_s > 0) active_users_ = update.active_user_s / update.duration_s;
}

void metrics_endpoint::end_run(const metrics::run_result& result) {
  metrics::run_result counts{static_cast<const metrics::tally&>(result)};
  counts.bytes_read = result.bytes_read;
  counts.bytes_written = result.bytes_written;
  counts.scenario_checks = result.scenario_checks;
  counts.transactions = result.transactions;
  counts.own_metrics = result.own_metrics;
  for (const auto* steps : {&result.steps, &result.targets}) {
    for (const metrics::step& step : *steps)
      counts.steps.push_back({static_cast<const metrics::tally&>(step), step.name});
  }
  const std::lock_guard lock(mutex_);
  earlier_runs_.merge(counts);
  totals_ = earlier_runs_;
  active_users_ = 0;
  has_unscraped_ = true;
}

std::string metrics_endpoint::scrape() {
  const std::lock_guard lock(mutex_);
  const time_point now = clock::now();
  // The longest gap, since somebody may also look by hand in between.
  if (last_scrape_ != never) scrape_gap_ = std::max(scrape_gap_, now - last_scrape_);
  last_scrape_ = now;
  has_unscraped_ = false;
  scraped_.notify_all();
  return report::format_prometheus(totals_, active_users_);
}

void metrics_endpoint::await_last_scrape() {
  std::unique_lock lock(mutex_);
  if (scrape_gap_ == duration::zero() || !has_unscraped_) return;
  const time_point deadline = std::min(last_scrape_ + scrape_gap_ + 2s, clock::now() + 62s);
  if (deadline > clock::now() + 5s) print_diagnostic("note: waiting for a last scrape of /metrics\n");
  while (has_unscraped_ && !interrupted && clock::now() < deadline) scraped_.wait_for(lock, 50ms);
  lock.unlock();
  // The reply has yet to be sent.
  std::this_thread::sleep_for(100ms);
}

}  // namespace cowrk::app
