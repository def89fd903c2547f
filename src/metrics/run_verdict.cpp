#include "metrics/run_verdict.hpp"

#include <fmt/format.h>

#include "core/assert.hpp"
#include "text/strings.hpp"

namespace cowrk::metrics {
namespace {

bool has_gate(const run_result& run) {
  return run.search || std::any_of(run.checks.begin(), run.checks.end(), [](const check_verdict& check) {
           return check.source == check_source::user;
         });
}

/// The first that any of the runs has.
std::string first_of(run_span runs, std::string run_result::* reason) {
  for (const run_result& run : runs) {
    if (!(run.*reason).empty()) return run.*reason;
  }
  return {};
}

}  // namespace

std::size_t run_verdict::failed_findings() const {
  return static_cast<std::size_t>(std::count_if(findings.begin(), findings.end(),
                                                [](const check_verdict& each) { return !each.passed(); }));
}

std::vector<check_verdict> checks_of(const variant_runs& group) {
  // A run may lack a verdict that another has, such as that of --abort-if.
  std::vector<check_verdict> verdicts;
  for (const run_result* run : group.runs) {
    for (const check_verdict& check : run->checks) {
      const auto is_same = [&](const check_verdict& other) { return other.name == check.name; };
      if (std::any_of(verdicts.begin(), verdicts.end(), is_same)) continue;
      const auto failures = static_cast<std::size_t>(
          std::count_if(group.runs.begin(), group.runs.end(), [&](const run_result* other) {
            return std::any_of(other->checks.begin(), other->checks.end(),
                               [&](const check_verdict& each) { return is_same(each) && !each.passed(); });
          }));
      const bool is_abort = check.source == check_source::abort;
      const std::string observed =
          fmt::format("{} {} {} of {} runs", label_of(group.variant), is_abort ? "ended" : "held in",
                      is_abort ? failures : group.runs.size() - failures, group.runs.size());
      verdicts.push_back({check.name, failures == 0 ? verdict::passed : verdict::failed,
                          std::string(trim(observed)), check.source});
    }
  }
  return verdicts;
}

std::string failed_end_of(run_span runs) {
  if (std::string failure = first_of(runs, &run_result::failure); !failure.empty()) return failure;
  // Without a gate, a signal is just a way to end the run, as it is for wrk.
  return std::any_of(runs.begin(), runs.end(), has_gate) ? first_of(runs, &run_result::cut_short) : "";
}

run_verdict verdict_of(run_span runs) {
  using enum run_verdict::kind;
  COWRK_ASSERT(!runs.empty());
  if (duel_of(runs) != nullptr) runs = runs.last(1);
  run_verdict judged;
  if (!is_sweep(runs)) judged.findings = runs.front().checks;
  for (const variant_runs& group : is_sweep(runs) ? group_by_variant(runs) : std::vector<variant_runs>()) {
    for (check_verdict& check : checks_of(group)) judged.findings.push_back(std::move(check));
  }
  for (const check_verdict& each : judged.findings) {
    if (!each.passed()) judged.state = std::max(judged.state, each.is_open() ? undecided : failed);
  }

  const auto fail_with = [&](run_verdict::kind state, std::string name, std::string reason) {
    judged.state = std::max(judged.state, state);
    judged.findings.push_back({std::move(name), verdict::failed, std::move(reason)});
  };
  if (std::string reason = failed_end_of(runs); !reason.empty())
    fail_with(first_of(runs, &run_result::failure).empty() ? failed : broken, "the run ends in order",
              std::move(reason));
  const std::optional<rate_search>& search = runs.front().search;
  if (search && search->rate == 0) fail_with(failed, "some rate passes", "none did");
  const bool is_answered =
      std::all_of(runs.begin(), runs.end(), [](const run_result& run) { return run.has_answers(); });
  if (judged.passed() && !is_answered) fail_with(no_response, "the server responds", "no response");

  COWRK_ASSERT(judged.passed() == (judged.failed_findings() == 0));
  return judged;
}

}  // namespace cowrk::metrics
