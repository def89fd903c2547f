#include "report/result_tables.hpp"

#include <fmt/format.h>

#include "metrics/figures.hpp"
#include "metrics/table.hpp"
#include "report/tail_text.hpp"
#include "text/number_format.hpp"

namespace cowrk::report {
namespace {

using std::to_string;

std::string time_cell(std::uint64_t microseconds) {
  return format_microseconds(static_cast<double>(microseconds));
}

std::vector<std::string> with_timings(std::vector<std::string> row, const metrics::histogram& samples) {
  if (samples.count() == 0) {
    row.insert(row.end(), 5, "-");
  } else {
    row.insert(row.end(), {format_microseconds(samples.mean()), time_cell(samples.percentile(50)),
                           time_cell(samples.percentile(90)), time_cell(samples.percentile(99)),
                           time_cell(samples.max())});
  }
  return row;
}

}  // namespace

table status_table(const metrics::run_result& result) {
  table rows{{"Status", "Responses"}};
  for (const auto& [status, count] : result.status) rows.push_back({to_string(status), to_string(count)});
  return rows;
}

table cause_table(const metrics::run_result& result) {
  table rows{{"Error cause", "Count"}};
  for (const auto& [cause, count] : result.errors.causes) rows.push_back({cause, to_string(count)});
  return rows;
}

table timing_table(const metrics::run_result& result) {
  table rows{{"Timing", "Count", "Mean", "p50", "p90", "p99", "Max"}};
  const auto add = [&](std::string name, const metrics::histogram& samples) {
    if (samples.count() > 0)
      rows.push_back(with_timings({std::move(name), to_string(samples.count())}, samples));
  };
  add("Connect", result.connect_time);
  add("TLS handshake", result.handshake_time);
  add("QUIC round trip", result.smoothed_round_trip);
  add("WebSocket upgrade", result.upgrade_time);
  add("First byte", result.first_byte);
  add("Wait for a connection", result.connection_wait);
  add("Generator lag", result.lag);
  return rows;
}

table wire_table(const metrics::run_result& result) {
  table rows{{"Kernel timestamps", "Count", "Mean", "p50", "p90", "p99", "Max"}};
  if (result.wire_latency.count() == 0) return rows;
  const std::string count = to_string(result.wire_latency.count());
  rows.push_back(with_timings({"Wire latency", count}, result.wire_latency));
  rows.push_back(with_timings({"Added by cowrk", count}, result.added_latency));
  return rows;
}

table stream_timing_table(const metrics::run_result& result) {
  table rows{{"Stream timing", "Count", "Mean", "p50", "p90", "p99", "Max"}};
  const auto add = [&](const std::string& prefix, const metrics::tally& seen) {
    for (const metrics::metric& entry : metrics::all_metrics()) {
      if (!entry.has(metrics::metric::of_streams) || !entry.is_histogram()) continue;
      const metrics::histogram& samples = seen.*std::get<metrics::timing>(entry.member);
      if (samples.count() > 0)
        rows.push_back(
            with_timings({prefix + std::string(entry.name()), to_string(samples.count())}, samples));
    }
  };
  add("", result);
  for (const auto* parts : {&result.steps, &result.targets, &result.groups}) {
    for (const metrics::step& part : *parts) add(part.name + '.', part);
  }
  return rows;
}

table stream_count_table(const metrics::run_result& result) {
  table rows{{"Streams", "Count", "Per sec"}};
  for (const metrics::figure_kind& rate : metrics::stream_rates()) {
    const std::uint64_t count = result.*rate.counter;
    if (rate.is_in(result))
      rows.push_back(
          {std::string(rate.title), to_string(count), fmt::format("{:.2f}", result.per_second(count))});
  }
  const auto add_stated = [&](const char* title, std::uint64_t count, const metrics::histogram& lengths) {
    if (lengths.count() > 0)
      rows.push_back({title, to_string(count), fmt::format("{:.2f}", result.per_second(count))});
  };
  add_stated("Input tokens", result.input_tokens, result.input_length);
  add_stated("Cached tokens", result.cached_tokens, result.cached_length);
  if (result.requests.streaming > 0)
    rows.push_back({"Alive at the end", to_string(result.requests.streaming), "-"});
  return rows;
}

table grpc_status_table(const metrics::run_result& result) {
  table rows{{"gRPC status", "Calls"}};
  for (std::size_t code = 0; code < grpc_status_names.size(); ++code) {
    if (result.grpc_statuses[code] > 0)
      rows.push_back({std::string(grpc_status_names[code]), to_string(result.grpc_statuses[code])});
  }
  return rows;
}

table step_table(std::string title, const std::vector<metrics::step>& steps,
                 const metrics::run_result& result) {
  table rows{{std::move(title), "Responses", "Req/Sec", "Errors", "Mean", "p50", "p90", "p99", "Max"}};
  for (const metrics::step& step : steps) {
    rows.push_back(with_timings({step.name, to_string(step.requests.responses),
                                 format_metric(metrics::figure_named("rps").value_of({result, step})),
                                 to_string(metrics::error_count(step))},
                                step.latency));
  }
  return rows;
}

table outcome_table(const metrics::run_result& result) {
  table rows{{"Outcomes"}};
  for (const metrics::outcome which : metrics::all_outcomes)
    rows[0].emplace_back(metrics::figure_named(name_of(which)).kind->title);
  const auto add = [&](const std::string& name, const metrics::tally& part) {
    if (part.outcomes.bad() == 0) return;
    std::vector<std::string>& row = rows.emplace_back(1, name);
    for (const metrics::outcome which : metrics::all_outcomes) row.push_back(to_string(part.outcomes[which]));
  };
  add("the run", result);
  for (const auto* parts : {&result.steps, &result.targets, &result.transactions, &result.groups}) {
    for (const metrics::step& part : *parts) add(part.name, part);
  }
  return rows;
}

table transaction_table(const metrics::run_result& result) {
  return duration_table("Transaction", result.transactions, result);
}

table duration_table(std::string title, const std::vector<metrics::step>& timed,
                     const metrics::run_result& result) {
  table rows{{std::move(title), "Count", "Per sec", "Mean", "p50", "p90", "p99", "Max"}};
  for (const metrics::step& each : timed) {
    const std::uint64_t count = each.requests.responses;
    rows.push_back(
        with_timings({each.name, to_string(count), format_metric(result.per_second(count))}, each.latency));
  }
  return rows;
}

table own_metric_table(const metrics::run_result& result) {
  table rows{{"Metric", "Count", "Mean", "Min", "p50", "p90", "p99", "Max"}};
  for (const metrics::step& each : result.own_metrics) {
    const metrics::histogram& samples = each.latency;
    const auto shown = [&](std::string figure) { return samples.count() > 0 ? std::move(figure) : "-"; };
    std::vector<std::string>& row = rows.emplace_back();
    row = {each.name, to_string(samples.count()), shown(fmt::format("{:.2f}", samples.mean()))};
    for (const double percent : {0, 50, 90, 99, 100})
      row.push_back(shown(to_string(samples.percentile(percent))));
  }
  return rows;
}

table scenario_check_table(const metrics::run_result& result) {
  table rows{{"Check", "Passed", "Failed", "Share"}};
  for (const metrics::check_tally& check : result.scenario_checks) {
    const auto all = static_cast<double>(check.passed + check.failed);
    rows.push_back({check.name, to_string(check.passed), to_string(check.failed),
                    all > 0 ? format_share(static_cast<double>(check.passed) / all) : "-"});
  }
  return rows;
}

std::vector<table> part_tables(const metrics::run_result& result) {
  return {step_table("Step", result.steps, result),
          step_table("Target", result.targets, result),
          group_table(result),
          server_timing_table(result),
          scraped_table({&result}),
          transaction_table(result),
          own_metric_table(result),
          scenario_check_table(result)};
}

table health_table(const std::vector<metrics::generator_health>& parts, const metrics::run_result& result) {
  table rows{{fmt::format("Generator ({})", result.executor), "CPU", "Busy", "Lag p99", "Saturated"}};
  for (const metrics::generator_health& part : parts) {
    rows.push_back({part.name, fmt::format("{:.0f}%", part.cpu * 100),
                    fmt::format("{:.0f}%", part.busy * 100), result.paced ? time_cell(part.lag_p99_us) : "-",
                    part.saturated ? "yes" : "no"});
  }
  return rows;
}

table probe_table(const metrics::rate_search& search) {
  table rows{{"Offered/sec", "Achieved/sec", "p50", "p99", "Errors", "Verdict"}};
  for (const metrics::probe& probe : search.probes) {
    rows.push_back({fmt::format("{:.10g}", probe.rate), fmt::format("{:.1f}", probe.achieved),
                    time_cell(probe.p50_us), time_cell(probe.p99_us), to_string(probe.errors),
                    probe.failure.empty() ? "pass" : "fail: " + probe.failure});
  }
  return rows;
}

}  // namespace cowrk::report
