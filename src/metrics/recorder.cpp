#include "metrics/recorder.hpp"

namespace cowrk::metrics {

void slice::merge(const slice& other) {
  start_s = std::min(start_s, other.start_s);
  end_s = std::max(end_s, other.end_s);
  responses += other.responses;
  errors += other.errors;
  bytes_read += other.bytes_read;
  latency.merge(other.latency);
  is_last = is_last && other.is_last;
}

namespace {

constexpr std::uint64_t fewest_for_usual = 20;

void add_error(tally& to, error_kind kind, error cause, std::uint64_t weight) {
  error_counts& errors = to.errors;
  const std::array counters{&errors.connect, &errors.read, &errors.write, &errors.timeout};
  *counters.at(static_cast<std::size_t>(kind)) += weight;
  auto known = errors.causes.find(cause.cause());
  if (known == errors.causes.end()) known = errors.causes.emplace(cause.cause(), 0).first;
  known->second += weight;
}

}  // namespace

void recorder::count_error(step_index step, error_kind kind, error cause, std::uint64_t weight) {
  if (weight > 0) count(step, [&](tally& each) { add_error(each, kind, cause, weight); });
}

void recorder::attribute_error(step_index step, error_kind kind, error cause) {
  if (step != no_step) add_error(tally_of(step), kind, cause, 1);
}

void recorder::unanswered_latency(step_index step, duration waited, std::uint64_t weight) {
  latency(step, waited, weight);
  unanswered_.record(to_microseconds(waited), weight);
}

void recorder::note_open(step_index step, time_point from, time_point end) {
  outages.note_open(from);
  if (step == no_step) return;
  activity& seen = activity_of(step);
  seen.silence_at_end = std::max(seen.silence_at_end, end - std::max(from, seen.last_good));
  ++seen.open_at_end;
}

void recorder::judge_silent_steps() {
  for (std::size_t step = 0; step < activities_.size(); ++step) {
    const activity& seen = activities_[step];
    tally& figures = tally_of(static_cast<step_index>(step));
    // A step may be slow by nature, so only its own responses can show that a silence is unusual.
    const bool is_unusual = figures.requests.responses >= fewest_for_usual &&
                            to_microseconds(seen.silence_at_end) > 4 * figures.latency.max();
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

void recorder::enter_long_waits(std::uint64_t usual_us, histogram& entered) {
  for (const wait& each : waits_) {
    if (each.microseconds <= usual_us) continue;
    count(each.step, [&](tally& to) { to.latency.record(each.microseconds, each.weight); });
    entered.record(each.microseconds, each.weight);
    totals.long_waits += each.weight;
  }
}

slice recorder::cut_slice(double start_s, double end_s) {
  const auto since_last = [](std::uint64_t total, std::uint64_t& last) {
    return total - std::exchange(last, total);
  };
  slice cut{start_s,
            end_s,
            since_last(totals.requests.responses, already_cut_.responses),
            since_last(totals.errors.total(), already_cut_.errors),
            since_last(totals.bytes_read, already_cut_.bytes_read),
            slice_latency_};
  totals.latency.merge(slice_latency_);
  slice_latency_.clear();
  return cut;
}

run_result recorder::take_result() {
  for (std::size_t status = 1; status < statuses_.size(); ++status) {
    if (statuses_[status] > 0) totals.status[static_cast<int>(status)] = statuses_[status];
  }
  return std::move(totals);
}

}  // namespace cowrk::metrics
