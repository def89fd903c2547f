#include "analysis/shard_merge.hpp"

#include <cmath>
#include <utility>

#include "analysis/checks.hpp"
#include "analysis/comparison.hpp"
#include "analysis/tail/findings.hpp"
#include "core/assert.hpp"
#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk::analysis {
namespace {

constexpr std::size_t most_listed = 20;

template <class Item>
bool has_name(const std::vector<Item>& items, std::string Item::* member, const std::string& name) {
  return std::any_of(items.begin(), items.end(), [&](const Item& each) { return each.*member == name; });
}

/// A floor on a rate must also hold from the first shard's start to the last one's end.
void judge_rates_over(double span_s, const std::vector<check>& checks, metrics::run_result& whole) {
  const double own_s = std::exchange(whole.duration_s, span_s);
  for (std::size_t i = 0; i < checks.size(); ++i) {
    if (!checks[i].figure.is_rate() || !whole.checks[i].passed()) continue;
    metrics::check_verdict stretched = apply_checks({checks[i]}, whole).front();
    stretched.observed += fmt::format(" over the {:.2f}s that the shards took together", span_s);
    if (!stretched.passed()) whole.checks[i] = std::move(stretched);
  }
  whole.duration_s = own_s;
}

}  // namespace

metrics::run_result shard_merger::labelled(metrics::run_result shard) const {
  const std::string name = fmt::format("{} {}", role_, shard.shard.index - (role_ == "rank" ? 1 : 0));
  if (shard.shards.empty()) {
    shard.shards.push_back(shard.generator());
    shard.shards.back().name = fmt::format("{} on {}", name, shard.origin.host);
  }
  for (metrics::generator_health& worker : shard.workers)
    worker.name = fmt::format("{} {}", name, worker.name);
  if (whole_.warnings.size() >= most_listed) shard.warnings.clear();
  for (std::string& warning : shard.warnings) warning = fmt::format("{}: {}", name, warning);
  for (std::string* reason : {&shard.failure, &shard.cut_short}) {
    if (!reason->empty()) *reason = fmt::format("{}: {}", name, *reason);
  }
  return shard;
}

void shard_merger::note_verdicts(const metrics::run_result& shard) {
  std::vector<std::string> failed;
  for (const metrics::check_verdict& each : shard.checks) {
    if (each.source == metrics::check_source::abort || each.source == metrics::check_source::shard) {
      if (!has_name(standing_, &metrics::check_verdict::name, each.name)) standing_.push_back(each);
      continue;
    }
    if (!each.passed()) failed.push_back(fmt::format("{} at {}", each.name, each.observed));
    if (!has_name(checks_, &check::text, each.name))
      checks_.emplace_back(parse_checks(each.name).front()).source = each.source;
  }
  if (failed.empty() && !shard.has_answers()) failed.emplace_back("to get a response");
  if (failed.empty()) return;
  standing_.push_back({fmt::format("shard {}/{} passes", shard.shard.index, shard.shard.count),
                       metrics::verdict::failed, "it failed " + join(failed, ", "),
                       metrics::check_source::shard});
}

void shard_merger::require_match(const metrics::run_result& shard, const std::string& source) const {
  const std::string& first = sources_.begin()->second;
  if (shard.shard.count != whole_.shard.count) {
    fail("{} is one of {} shards, but {} is one of {}; they are not from the same run", source,
         shard.shard.count, first, whole_.shard.count);
  }
  if (const auto same = sources_.find(shard.shard.index); same != sources_.end()) {
    fail("{} and {} are both shard {}/{}; a repeated shard would count twice{}", same->second, source,
         shard.shard.index, shard.shard.count,
         shard.shard.count == 1 ? " (split a run with --shard I/N)" : "");
  }
  std::vector<std::string> differences = differing_settings(whole_, shard, per_machine_);
  // Groups or timings of some shards alone would pass for those of all.
  if (to_lower(whole_.grouped_by) != to_lower(shard.grouped_by))
    differences.push_back(
        fmt::format("group-by: {} vs {}", quote(whole_.grouped_by), quote(shard.grouped_by)));
  if (whole_.facts.reads_server_timing != shard.facts.reads_server_timing)
    differences.emplace_back("server-timing: only one has it");
  const auto [narrow, wide] = std::minmax({whole_.intervals.width_s(), shard.intervals.width_s()});
  if (std::abs(wide / narrow - std::round(wide / narrow)) > 1e-6)
    differences.push_back(fmt::format("interval: {}s vs {}s", narrow, wide));
  if (!differences.empty())
    fail("the settings of {} and {} do not match: {}", first, source, join(differences, ", "));
}

void shard_merger::add(const metrics::run_result& shard, const std::string& source) {
  if (sources_.empty()) {
    whole_ = labelled(shard);
  } else {
    require_match(shard, source);
    metrics::run_result next = labelled(shard);
    // The shards' silences must be on one clock to meet. Ranks start together, whatever their clocks say.
    const double later_s = role_ == "rank" ? 0 : shard.origin.started_at - whole_.origin.started_at;
    (later_s > 0 ? next : whole_).tail.delay(std::abs(later_s));
    whole_.merge(next);
  }
  lacks_sample_ = lacks_sample_ || (shard.tail.sample.population == 0 && shard.requests.responses > 0);
  // Ranks are judged only together.
  if (role_ != "rank") note_verdicts(shard);
  sources_[shard.shard.index] = source;
  whole_.origin.started_at = std::min(whole_.origin.started_at, shard.origin.started_at);
  latest_start_ = std::max(latest_start_, shard.origin.started_at);
}

metrics::run_result shard_merger::finish(bool allow_missing, std::vector<check> more) {
  COWRK_ASSERT(!sources_.empty() && sources_.size() <= whole_.shard.count);
  if (const std::uint64_t missing = whole_.shard.count - sources_.size()) {
    std::vector<std::string> numbers;
    for (std::uint64_t i = 1; i <= whole_.shard.count && numbers.size() < most_listed; ++i) {
      if (!sources_.contains(i)) numbers.push_back(fmt::format("{}/{}", i, whole_.shard.count));
    }
    const std::string problem =
        fmt::format("missing shards: {}{}", join(numbers, ", "), missing > most_listed ? ", ..." : "");
    if (!allow_missing) fail("{}; add their files, or pass --allow-missing", problem);
    whole_.warnings.push_back(problem + "; counts and rates lack their part");
  }
  // Ranks start on a barrier, so a gap between theirs would only be a gap between their clocks.
  const double spread = latest_start_ - whole_.origin.started_at;
  const bool were_apart = role_ != "rank" && spread > std::max(0.1, 0.02 * whole_.duration_s);
  if (were_apart) {
    whole_.warnings.push_back(
        fmt::format("the shards started up to {:.2f}s apart, so the server may never have had the summed "
                    "rate at once; use --start-at",
                    spread));
  }
  whole_.shard = {};
  if (sources_.size() > 1)
    whole_.findings = lacks_sample_ ? decltype(whole_.findings)() : explain_tail(whole_);
  whole_.tail.keep_only_slowest();
  // Each shard judged only its own part, so their checks are made again on the whole.
  for (const metrics::check_source source : {metrics::check_source::user, metrics::check_source::implied}) {
    for (const check& each : checks_) {
      if (each.source == source && !has_name(more, &check::text, each.text)) more.push_back(each);
    }
  }
  more = with_implied(std::move(more), whole_);
  whole_.checks = apply_checks(more, whole_);
  if (were_apart) judge_rates_over(whole_.duration_s + spread, more, whole_);
  // Shards that all got no response have failed for the same reason as the whole.
  if (whole_.has_answers() || !whole_.checks.empty() || whole_.aborted_by)
    whole_.checks.insert(whole_.checks.end(), standing_.begin(), standing_.end());
  return std::move(whole_);
}

}  // namespace cowrk::analysis
