#include "app/monitor.hpp"

#include "app/metrics_endpoint.hpp"
#include "app/secrets.hpp"
#include "app/server_under_test.hpp"
#include "core/errors.hpp"
#include "text/number_format.hpp"

namespace cowrk::app {
namespace {

std::string banner(const context& call, const engine::plan& plan) {
  std::uint64_t threads = engine::local_threads(plan);
  std::uint64_t connections = engine::local_connections(plan);
  if (call.peers.shard()) {
    connections = plan.connections;
    threads = 0;
    for (std::uint64_t i = 0; i < plan.shard.count; ++i) {
      threads += std::min(plan.threads, engine::partition{i, plan.shard.count}.share_of(connections));
    }
  }
  const bool is_timed = plan.length && plan.trace != client::tracing::exchanges;
  const std::string length = is_timed ? format_length(to_seconds(*plan.length))
                                      : fmt::format("{}-request", plan.requests.value_or(0));
  return report::format_banner(length, plan.shown_url, threads, connections);
}

/// The part of the run that this process hears of.
metrics::shard_id part_seen(const context& call, const engine::plan& plan) {
  return call.peers.shard() ? metrics::shard_id{} : plan.shard;
}

}  // namespace

monitor::monitor(const context& call, const job& prepared, const run_role& role)
    : call_(call),
      job_(prepared),
      role_(role),
      aborts_(prepared.abort_conditions, prepared.plan.timeout,
              prepared.plan.length ? *prepared.plan.length + prepared.plan.overtime : duration::max(),
              part_seen(call, prepared.plan)) {
  so_far_.shard = part_seen(call, prepared.plan);
  if (prepared.progress_period) {
    progress_.emplace(*prepared.progress_period, role.label);
  } else if (call.shows_progress) {
    view_.emplace(prepared.plan, so_far_.shard, role.label);
  }
  if (output_file* file = call.out.request_log()) request_log_.emplace(*file, role.label);
  for (const scrape_options::source& each : prepared.scrapes.sources) {
    if (call.peers.leads()) scrapers_.emplace_back(each, prepared.scrapes.metrics, prepared.plan);
  }
}

void monitor::before_start(const engine::plan& plan) {
  fail_if_interrupted();
  call_.peers.await_start();
  if (job_.start_at) {
    const duration late = std::chrono::system_clock::now() - *job_.start_at;
    if (late > std::chrono::milliseconds(50))
      call_.out.warn(
          {fmt::format("--start-at: setting up took until {:.2f}s after that time", to_seconds(late))});
    std::this_thread::sleep_until(*job_.start_at);
  }
  defer_interrupts();
  const double started_at = to_seconds(std::chrono::system_clock::now().time_since_epoch() + plan.warmup);
  if (request_log_) request_log_->start(started_at);
  for (scraper& each : scrapers_) each.start(clock::now() + plan.warmup);
  if (role_.in_duet != nullptr) earliest_start_ = role_.in_duet->await_start();
  if (!role_.is_only) return;
  call_.out.print(banner(call_, plan));
  call_.out.start_logs(started_at, job_.server != nullptr);
}

void monitor::on_update(const metrics::run_result& latest) { share(&latest); }

void monitor::on_tick(duration elapsed) {
  log(nullptr);
  share(nullptr);
  if (job_.server) {
    if (const std::string death = job_.server->obituary(); !death.empty()) throw setup_error(death);
    job_.server->glance();
  }
  if (view_) view_->draw(elapsed);
  if (progress_ && call_.peers.leads() && elapsed < job_.plan.warmup) progress_->note_warmup(elapsed);
}

metrics::server_use monitor::take_server_use() {
  return job_.server ? job_.server->take_use() : metrics::server_use();
}

bool monitor::wants_stop() {
  return interrupted || clock::now() >= role_.deadline || aborted_by_ || call_.out.has_failed() ||
         call_.peers.stop_requested();
}

void monitor::finish() {
  log(nullptr);
  // What is left of them comes too late to show, and must not be taken for the next run's.
  call_.peers.exchange_updates(nullptr);
}

void monitor::end_request_log() {
  if (request_log_) call_.out.note_failure(request_log_->finish());
}

void monitor::end_scraping(metrics::run_result& result) {
  std::map<std::string, std::size_t> lacking;
  for (scraper& each : scrapers_) {
    for (const metric_choice& unseen : each.finish(result))
      ++lacking[unseen.labels.empty() ? unseen.name : fmt::format("{}{{{}}}", unseen.name, unseen.labels)];
  }
  for (const auto& [metric, pages] : lacking) {
    if (pages >= scrapers_.size())
      result.warnings.push_back(fmt::format("--scrape-metric: no page had {}", metric));
  }
}

void monitor::log(const metrics::interval* ended) {
  for (const metrics::interval& whole : call_.peers.exchange(ended)) {
    if (role_.is_only) call_.out.log(whole);
  }
}

void monitor::share(const metrics::run_result* latest) {
  for (metrics::run_result& whole : call_.peers.exchange_updates(latest)) show(whole);
}

void monitor::show(metrics::run_result& update) {
  metrics_endpoint* const endpoint = call_.out.endpoint();
  if (!view_ && !progress_ && endpoint == nullptr && job_.abort_conditions.empty()) return;
  mask_result(update);
  so_far_.append(update);
  if (!aborted_by_) aborted_by_ = aborts_.add(update, so_far_);
  if (endpoint != nullptr) endpoint->add(update);
  if (view_) view_->add(update, failing_checks());
  if (progress_) progress_->add(update, failing_checks());
}

std::vector<std::string> monitor::failing_checks() const {
  std::vector<std::string> failing;
  for (const analysis::check& each : analysis::with_implied(job_.checks, so_far_)) {
    if (!each.is_known_live()) continue;
    const metrics::check_verdict verdict = analysis::apply_checks({each}, so_far_).front();
    if (verdict.state == metrics::verdict::failed) failing.push_back(verdict.name);
  }
  return failing;
}

}  // namespace cowrk::app
