#include "report/text_report.hpp"

#include <fmt/format.h>

#include "metrics/figures.hpp"
#include "report/failure_text.hpp"
#include "report/model_tables.hpp"
#include "report/result_tables.hpp"
#include "report/server_tables.hpp"
#include "report/tail_text.hpp"
#include "report/wrk_layout.hpp"
#include "text/strings.hpp"

namespace cowrk::report {
namespace {

/// A table under a blank line, or nothing if it has only its header.
std::string section(const table& rows) { return rows.size() > 1 ? '\n' + format_table(rows) : ""; }

std::string details(const metrics::run_result& result) {
  const metrics::request_counts& requests = result.requests;
  std::string text = fmt::format(
      "\n  Requests: sent {}, responses {}, failed {}, unfinished {}, unsent {}, resent {}\n", requests.sent,
      requests.responses, requests.failed, requests.unfinished, requests.unsent, requests.resent);
  text += fmt::format("  Successful requests/sec: {:.2f}\n",
                      metrics::figure_named("success_rps").value_of(result));
  if (result.handshake_time.count() > 0) {
    text += fmt::format("  TLS handshakes: full {}, resumed {}\n", result.full_handshakes,
                        result.resumed_handshakes);
  }
  if (!result.agreed_tls.empty()) text += fmt::format("  TLS: {}\n", result.agreed_tls.text());
  if (result.smoothed_round_trip.count() > 0) {
    text += fmt::format(
        "  QUIC: packets lost {}, retries {}, GOAWAYs {}, idle timeouts {}, 0-RTT accepted {}, rejected {}\n",
        result.lost_packets, result.retries, result.goaways, result.idle_timeouts, result.zero_rtt_accepted,
        result.zero_rtt_rejected);
  }
  if (result.executor == "xdp") {
    text +=
        fmt::format("  TCP on AF_XDP: retransmissions {}, gaps in what came {}, frames dropped here {}, {}\n",
                    result.retransmissions, result.receive_gaps, result.dropped_frames,
                    result.zero_copy_threads > 0 ? "zero-copy" : "copy mode");
  }
  return text + section(status_table(result)) + section(cause_table(result)) + section(timing_table(result)) +
         section(step_table("Target", result.targets, result)) +
         section(result.steps.size() + result.targets.size() + result.groups.size() > 0
                     ? outcome_table(result)
                     : table()) +
         section(health_table(result.workers, result)) + format_slowest(result) +
         format_failures(result.failures);
}

std::string server_section(const metrics::run_result& result) {
  return result.server.is_measured()
             ? fmt::format("{}  {}\n", section(server_table(result)), cpu_placement(result))
             : "";
}

std::string outcomes_line(const metrics::run_result& result) {
  std::vector<std::string> parts;
  parts.reserve(metrics::all_outcomes.size());
  for (const metrics::outcome which : metrics::all_outcomes)
    parts.push_back(fmt::format("{} {}", name_of(which), result.outcomes[which]));
  return fmt::format("Outcomes: {}\n", join(parts, ", "));
}

}  // namespace

std::string format_report(const metrics::run_result& result, const text_options& options) {
  return format_wrk_report(result, options) +
         (result.outcomes.bad() > 0 || options.details ? outcomes_line(result) : "") +
         section(wire_table(result)) + section(stream_timing_table(result)) +
         section(stream_count_table(result)) + section(length_table(result)) +
         section(grpc_status_table(result)) + section(step_table("Step", result.steps, result)) +
         section(transaction_table(result)) + section(own_metric_table(result)) +
         section(scenario_check_table(result)) + section(group_table(result)) +
         section(server_timing_table(result)) + section(scraped_table({&result})) + server_section(result) +
         (options.details ? details(result) : "") + section(health_table(result.shards, result));
}

std::string observed_text(const metrics::check_verdict& check) {
  return check.source == metrics::check_source::implied ? check.observed + "; implied" : check.observed;
}

std::string_view verdict_label(const metrics::check_verdict& check) {
  if (check.is_open()) return "CANNOT TELL";
  return check.passed() ? "PASS" : "FAIL";
}

std::string format_verdicts(const std::vector<metrics::check_verdict>& checks) {
  std::string text;
  for (const metrics::check_verdict& check : checks) {
    text += fmt::format("{} {} ({})\n", verdict_label(check), printable(check.name),
                        printable(observed_text(check)));
  }
  return text;
}

std::string format_gate(metrics::run_span runs) {
  const bool has_checks = std::any_of(runs.begin(), runs.end(),
                                      [](const metrics::run_result& run) { return !run.checks.empty(); });
  return has_checks ? format_verdicts(metrics::verdict_of(runs).findings) : "";
}

std::string summarise(const metrics::run_verdict& judged) {
  const std::size_t all = judged.findings.size();
  return fmt::format("{} of {} check{} {}", judged.passed() ? all : judged.failed_findings(), all,
                     all == 1 ? "" : "s", judged.passed() ? "passed" : "failed");
}

std::string format_search(const metrics::rate_search& search, const metrics::run_result& winner) {
  const table speeds = speed_table(search);
  return fmt::format("\n{}{}\n{}", format_table(probe_table(search), 0),
                     speeds.size() > 1 ? '\n' + format_table(speeds, 0) : "",
                     format_search_conclusion(search, winner));
}

std::string format_search_conclusion(const metrics::rate_search& search, const metrics::run_result& winner) {
  std::string limit =
      "unknown: cowrk cannot tell whether it was the server, the connections or the generator";
  if (search.limited_by == "server") limit = "the server";
  if (search.limited_by == "generator") limit = "the generator, not the server; use more threads (-t)";
  if (search.limited_by == "connections") limit = "the number of connections; use more (-c)";
  if (search.limited_by == "unfinished")
    limit = "unknown: the search did not finish, and the rate is not confirmed";
  const std::string found = search.rate > 0
                                ? fmt::format("Highest sustainable rate: {:.10g} {}/sec", search.rate,
                                              winner.iterations > 0 ? "iterations" : "requests")
                                : "No rate passed";
  return fmt::format("{}\nLimited by: {}\n", found, limit);
}

}  // namespace cowrk::report
