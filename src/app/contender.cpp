#include "app/contender.hpp"

#include "app/secrets.hpp"
#include "app/server_under_test.hpp"
#include "core/errors.hpp"

namespace cowrk::app {
namespace {

constexpr std::size_t most_warnings = 1000;

}  // namespace

contender::contender(const context& call, versus_options::build build)
    : name(std::move(build.name)),
      prepared(std::move(build.run)),
      call_(&call),
      whole_length_(prepared.plan.length),
      whole_count_(prepared.plan.requests) {
  prepared.has_own_seed = true;
  prepared.progress_period.reset();
  engine::plan& plan = prepared.plan;
  plan.is_slice = plan.is_gated = true;
  plan.network.tested = plan.url.server;
  plan.warmup = plan.overtime = {};
  // Each request then has an outcome, and none is still at work during the other build's slice.
  if (plan.drain == duration::zero()) plan.drain = plan.timeout;
}

std::optional<metrics::run_result> contender::run_slice(const slice_order& order, duet::part* in_duet) {
  prepared.plan.length = order.length ? order.length : whole_length_;
  prepared.plan.resumes_script = order.length.has_value();
  prepared.plan.seed = order.seed;
  prepared.plan.numbers_before = order.numbers_before;
  prepared.plan.requests = order.lasts ? std::nullopt : whole_count_;
  prepared.plan.highest_lot = total_.tail.sample.highest_lot();
  if (pauses_) prepared.server->resume();
  engine::run_outcome outcome =
      send_load(*call_, prepared, {.is_only = false, .deadline = order.deadline, .in_duet = in_duet});
  if (pauses_) prepared.server->pause();
  resting_ = {};
  if (!outcome.failure.empty()) throw setup_error(outcome.failure);
  if (outcome.result.interrupted) return std::nullopt;
  // It takes seconds, which would tear the pairs apart.
  if (outcome.result.requests.responses > 0 && !outcome.result.may_have_mixed_replies())
    prepared.plan.listens_for_surplus = false;
  return std::move(outcome.result);
}

void contender::pause_at_rest() {
  pauses_ = true;
  prepared.server->pause();
}

void contender::end_rest() {
  if (!prepared.server) return;
  rested_.cpu_s += prepared.server->take_use().cpu_time_s;
  rested_.length_s += to_seconds(resting_.elapsed());
}

void contender::count(metrics::run_result slice) {
  ++slices_;
  for (const std::string& warning : std::exchange(slice.warnings, {})) {
    if (warnings_.size() < most_warnings || warnings_.contains(warning)) ++warnings_[warning];
  }
  slice.cut_short.clear();
  round_.extend(std::move(slice));
}

double contender::share_of_lists_sent() const {
  const std::uint64_t length = prepared.work->list_length();
  const std::uint64_t taken = total_.iterations > 0 ? total_.iterations : total_.arrivals();
  return taken < length ? static_cast<double>(taken) / static_cast<double>(length) : 1;
}

void contender::end_round() { total_.extend(std::exchange(round_, {})); }

metrics::run_result contender::take_total(const std::string& failure) {
  end_round();
  prepared.plan.requests = whole_count_;
  engine::run_outcome outcome{std::move(total_), failure};
  metrics::run_result& result = outcome.result;
  // What only some slices say, such as that a rare step was not reached, is not true of the whole.
  for (const auto& [warning, slices] : warnings_) {
    if (2 * slices > slices_) result.warnings.push_back(warning);
  }
  if (result.has_started()) {
    explain(result);
    review(*call_, prepared, outcome);
  }
  // Without the port, which is another in each round.
  result.url = mask_urls(prepared.settings["url"]);
  return std::move(result);
}

}  // namespace cowrk::app
