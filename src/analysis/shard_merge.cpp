#include "analysis/shard_merge.hpp"

#include <cmath>

#include "analysis/comparison.hpp"
#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk::analysis {
namespace {

constexpr std::size_t most_listed = 20;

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
  return shard;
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
  // Machines may differ in these without changing the load.
  std::vector<std::string> differences = differing_settings(
      whole_, shard, {"threads", "executor", "queue-depth", "recv-buffer", "recv", "sqpoll", "pin", "bind"});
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
    whole_.merge(labelled(shard));
  }
  sources_[shard.shard.index] = source;
  whole_.origin.started_at = std::min(whole_.origin.started_at, shard.origin.started_at);
  latest_start_ = std::max(latest_start_, shard.origin.started_at);
}

metrics::run_result shard_merger::finish(bool allow_missing) {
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
  if (role_ != "rank" && spread > std::max(0.1, 0.02 * whole_.duration_s)) {
    whole_.warnings.push_back(
        fmt::format("the shards started up to {:.2f}s apart, so the server may never have had the summed "
                    "rate at once; use --start-at",
                    spread));
  }
  whole_.shard = {};
  return std::move(whole_);
}

}  // namespace cowrk::analysis
