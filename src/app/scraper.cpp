#include "app/scraper.hpp"

#include <condition_variable>

#include "client/lone_exchange.hpp"
#include "secrets/filter.hpp"
#include "system/interrupt.hpp"
#include "wire/request_writer.hpp"
#include "wire/response_buffer.hpp"

namespace cowrk::app {
namespace {

using namespace std::chrono_literals;

struct scraped_page final : client::response_sinks, wire::response_buffer {
  wire::response_sink& at(std::size_t /*position*/) override { return *this; }
  void on_end() override {}
};

/// The server under load is reached as the load reaches it. Any other gets no certificate of the run's.
client::options options_for(const net::url& url, const engine::plan& run) {
  client::options how;
  how.timeout = 5s;
  how.executor.kind = io::executor_kind::poll;
  if (url.server == run.url.server) {
    how.network = run.network;
    how.http2 = run.http2 && url.scheme == run.url.scheme;
    how.http3 = run.http3 && url.scheme == run.url.scheme;
  } else {
    how.network.tls.verify = run.network.tls.verify;
    how.network.tls.ca_file = run.network.tls.ca_file;
  }
  return how;
}

}  // namespace

scraper::scraper(const scrape_options::source& from, const std::vector<metric_choice>& chosen,
                 const engine::plan& run)
    : shown_url_(from.shown_url), interval_(run.interval), how_(options_for(from.url, run)), log_(chosen) {
  wire::request_writer writer(request_, "GET");
  writer.end_target(from.url.target);
  writer.add_field("Host", from.url.authority);
  writer.add_field("Accept", "text/plain;version=0.0.4");
  if (!from.url.credentials.empty())
    writer.add_field("Authorization", wire::basic_credentials(from.url.credentials));
  writer.finish();
  secrets::learn_from_flags(joined(request_.text.read()));
  try {
    route_ = client::resolve_route(how_, from.url);
    client::keep_reachable(how_, route_);
    how_.executor.stop_flag = &interrupted;
    log_.check(fetch());
  } catch (const setup_error& problem) {
    fail_if_interrupted();
    fail("--scrape: cannot use {}: {}", shown_url_, secrets::mask_reply(problem.what()));
  }
}

std::string scraper::fetch() {
  scraped_page page;
  if (const error failure = client::exchange_alone(how_, route_, request_, page)) fail("{}", failure.cause());
  if (page.status != 200) fail("it answered with status {}", page.status);
  return std::move(page.body);
}

void scraper::scrape() {
  const time_point asked = clock::now();
  try {
    const std::string page = fetch();
    // The server has read its figures at some time in between.
    scraped_at_ = asked + (clock::now() - asked) / 2;
    log_.add(to_seconds(scraped_at_ - counting_from_), page);
  } catch (const std::exception& problem) {
    if (*how_.executor.stop_flag) return;
    if (failures_++ == 0) first_failure_ = problem.what();
  }
  ++scrapes_;
}

void scraper::start(time_point counting_from) {
  counting_from_ = counting_from;
  how_.executor.stop_flag = &is_ending_;
  thread_ = std::jthread([this](const std::stop_token& stop) { scrape_each_interval(stop); });
}

void scraper::scrape_each_interval(const std::stop_token& stop) {
  // A little ahead of each interval's end, so that the last one still finds the server under load.
  const time_point origin = counting_from_ - std::min<duration>(interval_ / 10, 20ms);
  std::mutex mutex;
  std::condition_variable_any never_notified;
  std::unique_lock lock(mutex);
  for (time_point next = counting_from_;
       !never_notified.wait_until(lock, stop, next, [&] { return stop.stop_requested(); });) {
    scrape();
    next = origin + interval_ * ((clock::now() - origin) / interval_ + 1);
  }
}

std::vector<metric_choice> scraper::finish(metrics::run_result& result) {
  is_ending_ = true;
  thread_ = {};
  how_.executor.stop_flag = &interrupted;
  how_.timeout = 1s;
  // A run that ends between two scrapes, or before the second, would lack its last gains.
  if (clock::now() > counting_from_ && (scrapes_ < 2 || clock::now() - scraped_at_ > interval_ / 2)) scrape();

  for (metrics::scraped_series& series : log_.series(shown_url_, result.duration_s))
    result.scraped.push_back(std::move(series));
  if (failures_ > 0) {
    result.warnings.push_back(fmt::format("--scrape: {} of {} readings of {} failed; the first: {}",
                                          failures_, scrapes_, shown_url_,
                                          secrets::mask_reply(first_failure_)));
  }
  if (log_.has_left_some_out()) {
    result.warnings.push_back(
        fmt::format("--scrape: {} came to have over {} series, and the later ones were left out", shown_url_,
                    scrape_log::most_series));
  }
  return log_.unseen();
}

}  // namespace cowrk::app
