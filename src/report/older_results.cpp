#include "report/older_results.hpp"

#include <functional>

namespace cowrk::report {
namespace {

using metrics::outcome;

/// Takes up to `wanted` out of `left`.
std::uint64_t take_from(std::uint64_t& left, std::uint64_t wanted) {
  const std::uint64_t taken = std::min(left, wanted);
  left -= taken;
  return taken;
}

std::uint64_t count_of(const metrics::cause_counts& causes, std::string_view cause) {
  const auto found = causes.find(cause);
  return found != causes.end() ? found->second : 0;
}

/// The counts do not say which statuses were wrong, so those of 400 or more are taken first.
void infer_last_statuses(metrics::tally& part, std::uint64_t bad_answers) {
  std::map<int, std::uint64_t, std::greater<>> left(part.status.begin(), part.status.end());
  std::uint64_t hops = part.requests.redirected;
  for (auto& [status, count] : left) hops -= status / 100 == 3 && status != 304 ? take_from(count, hops) : 0;
  for (auto& [status, count] : left) {
    const std::uint64_t bad = take_from(bad_answers, count);
    if (bad > 0) part.bad_status[status] = bad;
    if (count > bad) part.good_status[status] = count - bad;
  }
  if (part.good_streams > 0) part.good_status[200] += part.good_streams;
}

}  // namespace

void infer_outcomes(metrics::tally& part) {
  const metrics::request_counts& requests = part.requests;
  const metrics::error_counts& errors = part.errors;
  metrics::outcome_counts& outcomes = part.outcomes;

  // Each read or write error ended a request, refused a redirect, or belonged to no request.
  std::uint64_t broken = errors.read + errors.write;
  const std::uint64_t refused = take_from(
      broken, count_of(errors.causes, "too_many_redirects") + count_of(errors.causes, "bad_redirect"));
  const std::uint64_t aborted = requests.failed - take_from(broken, requests.failed);
  part.errors.stray = broken + errors.exception;

  std::uint64_t answers = requests.responses;
  take_from(answers, requests.redirected);
  outcomes[outcome::wrong] = take_from(answers, errors.wrong_responses() + refused);
  outcomes[outcome::late] = take_from(answers, requests.late);

  std::uint64_t left = requests.unfinished + requests.unsent;
  outcomes[outcome::failed] = requests.failed + take_from(left, requests.unreached);
  part.good_streams = take_from(left, requests.streaming - std::min(requests.streaming, requests.unmet));
  std::uint64_t timeouts = errors.timeout;
  take_from(timeouts, requests.late + aborted);
  outcomes[outcome::overdue] = take_from(left, timeouts);
  outcomes[outcome::undecided] = left;
  // The first release did not count late responses, so they show only as timeouts that nothing else explains.
  take_from(timeouts, outcomes[outcome::overdue] + outcomes[outcome::wrong] + requests.failed - aborted);
  outcomes[outcome::late] += take_from(answers, timeouts);
  outcomes[outcome::good] = answers + part.good_streams;

  part.good_calls = std::min(part.grpc_statuses[0], answers);
  infer_last_statuses(part, outcomes[outcome::wrong] + outcomes[outcome::late]);
}

metrics::outcome_counts infer_outcomes(const metrics::interval& span) {
  // An interval did not tell the kinds of its errors apart.
  metrics::outcome_counts outcomes;
  std::uint64_t answers = span.responses;
  std::uint64_t errors = span.errors;
  for (const auto& [status, count] : span.status)
    outcomes[outcome::wrong] += status >= 400 ? take_from(answers, take_from(errors, count)) : 0;
  outcomes[outcome::good] = answers;
  outcomes[outcome::failed] = errors;
  return outcomes;
}

metrics::run_facts infer_facts(const std::map<std::string, std::string>& settings, bool is_paced) {
  const auto users = settings.find("users");
  const auto expectation = settings.lower_bound("expect-");
  return {.has_closed_loop = !is_paced,
          .has_warmup = settings.contains("warmup"),
          .has_expectations = expectation != settings.end() && expectation->first.starts_with("expect-"),
          .reads_events = settings.contains("sse"),
          .reads_tokens = settings.contains("llm"),
          .has_goodput = settings.contains("goodput"),
          .has_kernel_timestamps = settings.contains("kernel-timestamps"),
          .has_stages = settings.contains("stages") ||
                        (users != settings.end() && users->second.find(':') != std::string::npos)};
}

void infer_why_cut_short(metrics::run_result& result) {
  if (result.interrupted && result.failure.empty() && !result.aborted_by)
    result.cut_short = "it was interrupted";
}

void note_unrecorded_settings(metrics::run_result& result) {
  if (!result.settings.contains("body-file-content")) result.unrecorded_settings = {"body-file-content"};
}

metrics::check_verdict older_verdict(std::string name, bool passed, std::string observed) {
  const bool is_abort = name.starts_with(metrics::abort_prefix);
  const metrics::verdict failure =
      observed.starts_with("no data") ? metrics::verdict::no_data : metrics::verdict::failed;
  return {std::move(name), passed ? metrics::verdict::passed : failure, std::move(observed),
          is_abort ? metrics::check_source::abort : metrics::check_source::user};
}

}  // namespace cowrk::report
