#include "metrics/run_result.hpp"

#include <cmath>
#include <tuple>

#include "metrics/table.hpp"
#include "metrics/value_names.hpp"

namespace cowrk::metrics {
namespace {

template <class Owner>
void merge_metrics(Owner& into, const Owner& from) {
  for (const metric& entry : all_metrics()) entry.merge(into, from);
}

template <class Map>
void add_counts(Map& into, const Map& from) {
  for (const auto& [key, count] : from) into[key] += count;
}

template <class Named, class Merge>
void merge_by_name(std::vector<Named>& into, const std::vector<Named>& from, Merge merge) {
  for (const Named& entry : from) {
    const auto same =
        std::find_if(into.begin(), into.end(), [&](const Named& x) { return x.name == entry.name; });
    if (same == into.end()) {
      into.push_back(entry);
    } else {
      merge(*same, entry);
    }
  }
}

}  // namespace

void request_counts::merge(const request_counts& other) { merge_metrics(*this, other); }

void error_counts::merge(const error_counts& other) {
  merge_metrics(*this, other);
  add_counts(causes, other.causes);
}

bool tally::is_balanced() const {
  return requests.sent == requests.responses + requests.failed + requests.unfinished &&
         errors.wrong_responses() + requests.late <= requests.responses && outcomes.total() == arrivals() &&
         good_streams <= outcomes[outcome::good] && hanging == 0;
}

void tally::merge(const tally& other) {
  outcomes.merge(other.outcomes);
  add_counts(good_status, other.good_status);
  add_counts(bad_status, other.bad_status);
  hanging += other.hanging;
  requests.merge(other.requests);
  errors.merge(other.errors);
  add_counts(status, other.status);
  for (std::size_t code = 0; code < grpc_statuses.size(); ++code)
    grpc_statuses[code] += other.grpc_statuses[code];
  merge_metrics(*this, other);
}

void step::merge(const step& other) {
  const auto lacks_intervals = [](const step& of) {
    return of.requests.responses + of.errors.total() > 0 && of.intervals.intervals().empty();
  };
  // One side's intervals alone would show too low a rate.
  if (lacks_intervals(*this) || lacks_intervals(other)) {
    intervals = step().intervals;
  } else {
    intervals.merge(other.intervals);
  }
  tally::merge(other);
}

void interval::merge(const interval& other) {
  const double start = std::min(start_s(), other.start_s());
  end_s = std::max(end_s, other.end_s);
  length_s = end_s - start;
  responses += other.responses;
  errors += other.errors;
  events += other.events;
  outcomes.merge(other.outcomes);
  bytes_read += other.bytes_read;
  add_counts(status, other.status);
  add_counts(causes, other.causes);
  active_user_s += other.active_user_s;
  server.merge(other.server);
  answered_elsewhere += other.answered_elsewhere;
  relate_server_use();
  for (const auto member : {&interval::latency, &interval::ttft}) {
    histogram both = (this->*member).unpack();
    both.merge((other.*member).unpack());
    this->*member = packed_histogram(both);
  }
}

void timeline::add(const interval& span) {
  const auto slot_of = [&](const interval& x) { return std::floor(x.start_s() / width_s_ + 1e-6); };
  while (slot_of(span) >= static_cast<double>(most_)) widen(2 * width_s_);
  const auto place = std::partition_point(intervals_.begin(), intervals_.end(),
                                          [&](const interval& x) { return slot_of(x) < slot_of(span); });
  if (place != intervals_.end() && slot_of(*place) == slot_of(span)) {
    place->merge(span);
  } else {
    intervals_.insert(place, span);
  }
}

void timeline::widen(double width_s) {
  width_s_ = width_s;
  std::vector<interval> narrow;
  narrow.swap(intervals_);
  for (const interval& span : narrow) add(span);
}

void timeline::merge(const timeline& other) {
  if (other.intervals_.empty()) return;
  if (intervals_.empty() || other.width_s_ > width_s_) widen(other.width_s_);
  for (const interval& span : other.intervals_) add(span);
}

double run_result::outage_share(const tally& part) const {
  double out_s = part.silent_s;
  // A target that is silent puts its own share of the load out.
  for (const auto* parts : {&steps, &targets}) {
    for (const step& each : *parts) {
      if (&part == this && each.silent_s > 0)
        out_s += each.silent_s * static_cast<double>(each.outcomes.total()) /
                 static_cast<double>(std::max<std::uint64_t>(outcomes.total(), 1));
    }
  }
  return duration_s > 0 ? std::min(std::max(out_s, outage_s) / duration_s, 1.0) : 0;
}

generator_health run_result::generator() const {
  generator_health worst{.name = origin.host, .lag_p99_us = lag.percentile(99)};
  for (const generator_health& worker : workers) {
    worst.cpu = std::max(worst.cpu, worker.cpu);
    worst.busy = std::max(worst.busy, worker.busy);
    worst.saturated = worst.saturated || worker.saturated;
  }
  return worst;
}

void run_result::count_elsewhere(const std::string& host_and_port, std::uint64_t count) {
  // A scenario's URLs can name any number of them.
  constexpr std::size_t most_servers = 1000;
  if (sent_elsewhere.size() < most_servers || sent_elsewhere.contains(host_and_port))
    sent_elsewhere[host_and_port] += count;
}

void run_result::merge(const run_result& other) {
  tally::merge(other);
  threads += other.threads;
  connections += other.connections;
  duration_s = std::max(duration_s, other.duration_s);
  interrupted = interrupted || other.interrupted;
  if (failure.empty()) failure = other.failure;
  if (cut_short.empty()) cut_short = other.cut_short;
  if (!aborted_by) aborted_by = other.aborted_by;
  merge_failures(failures, other.failures);
  first_requests.insert(first_requests.end(), other.first_requests.begin(), other.first_requests.end());
  numbers_used = std::max(numbers_used, other.numbers_used);
  for (const auto& [where, count] : other.sent_elsewhere) count_elsewhere(where, count);
  agreed_tls.merge(other.agreed_tls);
  server.merge(other.server);
  relate_server_use();
  merge_metrics(*this, other);
  workers.insert(workers.end(), other.workers.begin(), other.workers.end());
  shards.insert(shards.end(), other.shards.begin(), other.shards.end());
  intervals.merge(other.intervals);
  const auto merge_step = [](step& a, const step& b) { a.merge(b); };
  merge_by_name(steps, other.steps, merge_step);
  merge_by_name(targets, other.targets, merge_step);
  merge_by_name(transactions, other.transactions, merge_step);
  merge_by_name(own_metrics, other.own_metrics, merge_step);
  if (grouped_by.empty()) grouped_by = other.grouped_by;
  merge_values(groups, other.groups);
  merge_values(server_timings, other.server_timings);
  tail.merge(other.tail);
  // Shards that read the same server have seen the same.
  for (const scraped_series& series : other.scraped) {
    const auto is_same = [&](const scraped_series& own) {
      return std::tie(own.url, own.metric, own.labels) == std::tie(series.url, series.metric, series.labels);
    };
    if (std::ranges::none_of(scraped, is_same)) scraped.push_back(series);
  }
  merge_by_name(scenario_checks, other.scenario_checks, [](check_tally& a, const check_tally& b) {
    a.passed += b.passed;
    a.failed += b.failed;
  });
  for (const std::string& warning : other.warnings) {
    if (std::find(warnings.begin(), warnings.end(), warning) == warnings.end()) warnings.push_back(warning);
  }
}

void run_result::extend(run_result later) {
  for (auto* parts : {&later.steps, &later.targets}) {
    for (step& each : *parts) each.intervals = step().intervals;
  }
  if (!later.has_started()) return;
  later.tail.is_of_slices = true;
  later.tail.silences = {};
  if (!has_started()) {
    *this = std::move(later);
    return;
  }
  const double weight = later.duration_s / std::max(duration_s + later.duration_s, 1e-9);
  for (std::size_t i = 0; i < std::min(workers.size(), later.workers.size()); ++i) {
    generator_health& own = workers[i];
    own.cpu = std::lerp(own.cpu, later.workers[i].cpu, weight);
    own.busy = std::lerp(own.busy, later.workers[i].busy, weight);
    own.lag_p99_us = std::max(own.lag_p99_us, later.workers[i].lag_p99_us);
    own.saturated = own.busy >= generator_health::saturation;
  }
  for (interval span : later.intervals.intervals()) {
    span.end_s += duration_s;
    intervals.add(span);
  }
  for (failure_sample& sample : later.failures) sample.at_s += duration_s;
  later.tail.delay(duration_s);
  later.intervals = {};
  later.workers.clear();
  later.threads = later.connections = 0;
  // Of threads that run at once, `merge` keeps the worst. One after the other, these add up.
  later.outage_s += outage_s;
  for (const auto lost : {&run_result::stalled_us, &run_result::throttled_us, &run_result::stolen_us,
                          &run_result::sqpoll_busy_us})
    later.*lost += this->*lost;
  append(later);
}

}  // namespace cowrk::metrics
