#include "metrics/recorder.hpp"

#include "core/assert.hpp"

namespace cowrk::metrics {

namespace {

constexpr std::uint64_t fewest_for_usual = 20;

void add_error(tally& to, std::uint64_t error_counts::* counter, error cause, std::uint64_t weight) {
  error_counts& errors = to.errors;
  errors.*counter += weight;
  if (!cause) return;
  auto known = errors.causes.find(cause.cause());
  if (known == errors.causes.end()) known = errors.causes.emplace(cause.cause(), 0).first;
  known->second += weight;
}

void add_error(tally& to, error_kind kind, error cause, std::uint64_t weight) {
  constexpr std::array counters{&error_counts::connect, &error_counts::read, &error_counts::write,
                                &error_counts::timeout};
  add_error(to, counters.at(static_cast<std::size_t>(kind)), cause, weight);
}

void add_timeouts(tally& to, std::uint64_t weight) {
  add_error(to, error_kind::timeout, errors::timeout, weight);
  to.hanging += static_cast<std::int64_t>(weight);
}

std::uint64_t since_last(std::uint64_t total, std::uint64_t& last) {
  return total - std::exchange(last, total);
}

}  // namespace

void recorder::count_error(step_index step, error_kind kind, error cause, std::uint64_t weight) {
  if (weight > 0) count(step, [&](tally& each) { add_error(each, kind, cause, weight); });
}

void recorder::count_other_error(step_index step, std::uint64_t error_counts::* counter, error cause,
                                 std::uint64_t weight) {
  count(step, [&](tally& each) { add_error(each, counter, cause, weight); });
}

void recorder::step_response_latency(step_index step, std::uint64_t microseconds, std::uint64_t weight) {
  std::uint64_t& slowest = activity_of(step).slowest_response_us;
  slowest = std::max(slowest, microseconds);
  step_latency(step, microseconds, weight);
}

void recorder::step_latency(step_index step, std::uint64_t microseconds, std::uint64_t weight) {
  tally_of(step).latency.record(microseconds, weight);
  const auto value = static_cast<std::uint32_t>(std::min<std::uint64_t>(microseconds, UINT32_MAX));
  std::deque<slice::weighted_latency>& listed = activity_of(step).slice_latencies_us;
  while (weight > 0) weight -= listed.emplace_back(value, std::min<std::uint64_t>(weight, UINT32_MAX)).second;
}

void recorder::count_stray_error(step_index step, error cause) {
  count_error(step, error_kind::read, cause);
  count(step, [](tally& each) { ++each.errors.stray; });
}

void recorder::count_timeouts(step_index step, std::uint64_t weight) {
  if (weight > 0) count(step, [&](tally& each) { add_timeouts(each, weight); });
}

void recorder::attribute_timeouts(step_index step, std::uint64_t weight) {
  if (step != no_step) add_timeouts(tally_of(step), weight);
}

void recorder::settle_parts(const arrival_owners& owners, outcome which, bool timed_out, unsigned status,
                            std::uint64_t weight) {
  if (timed_out) count(owners.step, [&](tally& each) { each.hanging -= static_cast<std::int64_t>(weight); });
  if (which != outcome::good && status != 0)
    count(owners.step, [&](tally& each) { each.bad_status[static_cast<int>(status)] += weight; });
  for (const std::size_t index : owners.transactions) transactions.count(index, which, weight);
  if (owners.step == no_step) return;
  tally& own = tally_of(owners.step);
  own.outcomes[which] += weight;
  if (which == outcome::good && status != 0) own.good_status[static_cast<int>(status)] += weight;
}

bool recorder::is_balanced() const {
  return totals.is_balanced() && std::all_of(totals.steps.begin(), totals.steps.end(),
                                             [](const step& each) { return each.is_balanced(); });
}

void recorder::unanswered_latency(step_index step, duration waited, std::uint64_t weight) {
  slice_latency_.record(to_microseconds(waited), weight);
  if (step != no_step) step_latency(step, to_microseconds(waited), weight);
  unanswered_.record(to_microseconds(waited), weight);
}

void recorder::server_timing(std::string_view name, duration span) {
  const std::size_t index = server_timing_names_.index_of(name);
  if (index == totals.server_timings.size())
    totals.server_timings.emplace_back().name = server_timing_names_.all()[index];
  step& metric = totals.server_timings[index];
  metric.latency.record(to_microseconds(span));
  metric.requests.sent = ++metric.requests.responses;
}

void recorder::settle_backlog(const arrival_owners& owners, bool timed_out, duration due, duration waited,
                              std::uint64_t weight) {
  count_backlog(owners, timed_out, waited, weight);
  if (groups) {
    if (timed_out) groups->count_timeouts(no_step, weight);
    groups->count_backlog({group_named({}), {}, std::max(all_await, owners.awaits)}, timed_out, waited,
                          weight);
  }
  sampled_request unsent;
  unsent.latency_us = unsent.waiting_us = to_microseconds(waited);
  unsent.due_s = to_seconds(due);
  if (!(timed_out ? tail.slowest : tail.waiting).takes(unsent.latency_us)) return;
  unsent.named = tail.share_names({.step = std::string(name_of(owners.step)), .error = "unsent"});
  tail.add_backlog(unsent, timed_out, weight);
}

void recorder::count_backlog(const arrival_owners& owners, bool timed_out, duration waited,
                             std::uint64_t weight) {
  const step_index step = owners.step;
  count(step, [&](tally& each) { each.requests.unsent += weight; });
  if (timed_out) {
    attribute_timeouts(step, weight);
    unanswered_latency(step, waited, weight);
    timed_backlog_ += weight;
  } else {
    note_wait(step, waited, weight);
  }
  const awaited awaits = std::max(all_await, owners.awaits);
  if (awaits >= awaited::event) note_stream_wait(&tally::first_event, step, waited, timed_out, weight);
  if (awaits >= awaited::token) note_stream_wait(&tally::ttft, step, waited, timed_out, weight);
  for (const std::size_t index : owners.transactions)
    transactions.keep_part(index, to_microseconds(waited), weight);
  settle(owners, ending::waiting, timed_out, 0, weight);
}

void recorder::note_stream_wait(timing which, step_index step, duration waited, bool timed_out,
                                std::uint64_t weight) {
  if (timed_out) {
    time_stream(which, step, waited, weight);
  } else {
    waits_.push_back({which, step, to_microseconds(waited), weight});
  }
}

void recorder::note_open(step_index step, time_point from, time_point end) {
  outages.note_open(from);
  if (step == no_step) return;
  activity& seen = activity_of(step);
  seen.silence_at_end = std::max(seen.silence_at_end, end - std::max(from, seen.last_good));
  ++seen.open_at_end;
}

void recorder::judge_silent_steps() {
  if (groups) groups->judge_silent_steps();
  for (std::size_t step = 0; step < activities_.size(); ++step) {
    const activity& seen = activities_[step];
    tally& figures = tally_of(static_cast<step_index>(step));
    // A step may be slow by nature, so only its own responses can show that a silence is unusual.
    const bool is_unusual = figures.requests.responses >= fewest_for_usual &&
                            to_microseconds(seen.silence_at_end) > 4 * seen.slowest_response_us;
    if (is_unusual && seen.open_at_end > 1 && seen.silence_at_end >= outage_log::shortest)
      figures.silent_s = to_seconds(seen.silence_at_end);
  }
}

void recorder::add_answered_to(histogram& into) const {
  const std::vector<histogram::bucket> unanswered = unanswered_.buckets();
  auto next = unanswered.begin();
  for (const histogram::bucket& entry : totals.latency.buckets()) {
    const std::uint64_t left_out = next != unanswered.end() && next->index == entry.index ? next++->count : 0;
    if (entry.count > left_out) into.record(histogram::highest_in(entry.index), entry.count - left_out);
  }
}

void recorder::enter_long_waits(timing which, std::uint64_t usual_us, histogram& entered) {
  for (const wait& each : waits_) {
    if (each.which != which || each.microseconds <= usual_us) continue;
    count(each.step, [&](tally& to) { (to.*which).record(each.microseconds, each.weight); });
    entered.record(each.microseconds, each.weight);
    if (which == &tally::latency) totals.long_waits += each.weight;
  }
  if (which == &tally::latency) tail.enter_long_waits(usual_us);
  if (histogram ignored; groups) groups->enter_long_waits(which, usual_us, ignored);
}

slice recorder::cut_slice(double start_s, double end_s) {
  COWRK_ASSERT(start_s <= end_s && totals.hanging >= 0);
  for (std::size_t status = 1; status < statuses_.size(); ++status) {
    if (statuses_[status] > 0) totals.status[static_cast<int>(status)] = statuses_[status];
    if (good_statuses_[status] > 0) totals.good_status[static_cast<int>(status)] = good_statuses_[status];
  }
  slice cut{take_gain(totals, already_cut_),
            start_s,
            end_s,
            since_last(totals.bytes_read, already_cut_.bytes_read),
            since_last(totals.bytes_written, already_cut_.bytes_written),
            totals.active_user_s - std::exchange(already_cut_.active_user_s, totals.active_user_s)};
  cut.latency = slice_latency_;
  totals.latency.merge(slice_latency_);
  slice_latency_.clear();
  for (const timing which : stream_timings) {
    if (!slice_streams_) break;
    (totals.*which).merge(cut.*which = (*slice_streams_).*which);
    ((*slice_streams_).*which).clear();
  }
  cut_steps(cut);
  if (groups) groups->cut_slice(start_s, end_s);
  cut.transactions = transactions.cut();
  cut.own_metrics = own_metrics.cut();
  already_cut_.scenario_checks.resize(totals.scenario_checks.size());
  auto before = already_cut_.scenario_checks.begin();
  for (const check_tally& check : totals.scenario_checks) {
    cut.scenario_checks.push_back(
        {check.name, since_last(check.passed, before->passed), since_last(check.failed, before->failed)});
    ++before;
  }
  return cut;
}

void recorder::cut_steps(slice& cut) {
  const auto events = [](const tally& of) {
    return of.requests.sent + of.requests.responses + of.requests.failed + of.requests.unsent +
           of.errors.total() + of.events + of.outcomes.total();
  };
  for (std::size_t step = 0; step < totals.steps.size(); ++step) {
    activity& seen = activity_of(static_cast<step_index>(step));
    if (events(totals.steps[step]) == events(seen.already_cut) && seen.slice_latencies_us.empty()) continue;
    cut.steps.push_back({std::string(name_of(static_cast<step_index>(step))),
                         take_gain(totals.steps[step], seen.already_cut),
                         std::exchange(seen.slice_latencies_us, {})});
  }
}

std::vector<step> recorder::take_groups() {
  groups->step_names = group_names_.all();
  std::vector<step> all = groups->take_result().steps;
  // The warm-up has named these.
  std::erase_if(
      all, [](const step& each) { return each.outcomes.total() + each.errors.total() + each.events == 0; });
  return all;
}

run_result recorder::take_result() {
  totals.steps.resize(std::max(totals.steps.size(), step_names.size()));
  for (std::size_t step = 0; step < step_names.size(); ++step) totals.steps[step].name = step_names[step];
  totals.transactions = transactions.take();
  totals.own_metrics = own_metrics.take();
  if (groups) totals.groups = take_groups();
  totals.tail = tail.take(totals.latency.count() - totals.long_waits - timed_backlog_);
  totals.failures = failures.take();
  totals.first_requests = failures.take_requests();
  return std::move(totals);
}

}  // namespace cowrk::metrics
