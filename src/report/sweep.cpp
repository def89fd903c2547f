#include "report/sweep.hpp"
#include "report/tail_text.hpp"

#include <fmt/format.h>

#include <cmath>

#include "metrics/figures.hpp"
#include "metrics/inference.hpp"
#include "report/failure_text.hpp"
#include "report/interval_logs.hpp"
#include "report/model_tables.hpp"
#include "report/result_tables.hpp"
#include "report/server_tables.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk::report {
namespace {

std::string interval_cell(const metrics::median_estimate& estimate, std::string (*format)(double)) {
  return estimate.confidence > 0 ? fmt::format("{} .. {}", format(estimate.low), format(estimate.high)) : "-";
}

std::string format_ratio(double ratio) { return fmt::format("{:.3f}", ratio); }

/// Round by round, so that drift in the machine's speed cancels out.
std::vector<std::string> ratio_cells(const metrics::variant_runs& group, const metrics::variant_runs& first,
                                     const metrics::run_figure& figure) {
  std::vector<double> ratios;
  for (std::size_t i = 0; i < std::min(group.runs.size(), first.runs.size()); ++i) {
    if (const double base = figure(*first.runs[i]); base > 0) ratios.push_back(figure(*group.runs[i]) / base);
  }
  if (ratios.empty()) return {"-", "-"};
  const metrics::median_estimate ratio = metrics::estimate_median(ratios);
  return {format_ratio(ratio.median), &group == &first ? "-" : interval_cell(ratio, format_ratio)};
}

std::string latency_cell(const metrics::variant_runs& group, double percent) {
  if (!group.has_latency()) return "-";
  return format_microseconds(
      metrics::estimate_median(group.values(metrics::percentile_figure(percent))).median);
}

}  // namespace

table sweep_table(metrics::run_span runs) {
  table rows(1);
  for (const auto& [name, value] : runs.front().variant) rows[0].push_back(name);
  rows[0].insert(rows[0].end(), {"Runs", "Req/Sec", "Interval", "Ratio", "Interval", "p50", "p99", "Errors"});

  const std::vector<metrics::variant_runs> groups = metrics::group_by_variant(runs);
  for (const metrics::variant_runs& group : groups) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const auto& [name, value] : group.variant) row.push_back(value);
    const metrics::median_estimate rate = metrics::estimate_median(group.values(metrics::answer_rate));
    row.insert(row.end(), {std::to_string(group.runs.size()), format_metric(rate.median),
                           interval_cell(rate, format_metric)});
    for (std::string& cell : ratio_cells(group, groups.front(), metrics::answer_rate))
      row.push_back(std::move(cell));
    std::uint64_t errors = 0;
    for (const metrics::run_result* run : group.runs) errors += metrics::error_count(*run);
    row.insert(row.end(), {latency_cell(group, 50), latency_cell(group, 99), std::to_string(errors)});
  }
  return rows;
}

table latency_ratio_table(metrics::run_span runs) {
  table rows(1);
  for (const auto& [name, value] : runs.front().variant) rows[0].push_back(name);
  rows[0].insert(rows[0].end(), {"p50 ratio", "Interval", "p99 ratio", "Interval"});
  const std::vector<metrics::variant_runs> groups = metrics::group_by_variant(runs);
  if (groups.size() < 2) return rows;
  for (const metrics::variant_runs& group : groups) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const auto& [name, value] : group.variant) row.push_back(value);
    for (const double percent : {50, 99}) {
      for (const std::string& cell : ratio_cells(group, groups.front(), metrics::percentile_figure(percent)))
        row.push_back(group.has_latency() ? cell : "-");
    }
  }
  return rows;
}

std::string sweep_legend(metrics::run_span runs) {
  double confidence = 1;
  for (const metrics::variant_runs& group : metrics::group_by_variant(runs)) {
    confidence =
        std::min(confidence, metrics::estimate_median(group.values(metrics::answer_rate)).confidence);
  }
  const std::string basis =
      "Medians of the runs; errors are totals; a ratio is of Req/Sec to the first row's in the same round.\n";
  if (confidence <= 0) return basis + "A single run has no confidence interval; use --repeat 6 or more.";
  return basis + fmt::format("Confidence intervals hold the true median with {:.0f}% confidence or more{}.",
                             std::floor(confidence * 100),
                             confidence < 0.95 ? "; --repeat 6 reaches 95%" : "");
}

std::vector<variant_tables> sweep_parts(metrics::run_span runs, bool with_targets) {
  std::vector<variant_tables> parts;
  for (const metrics::variant_runs& group : metrics::group_by_variant(runs)) {
    const metrics::run_result total = group.total();
    std::vector<table> tables{stream_timing_table(total),
                              stream_count_table(total),
                              length_table(total),
                              grpc_status_table(total),
                              step_table("Step", total.steps, total),
                              group_table(total),
                              server_timing_table(total),
                              scraped_table(group.runs),
                              transaction_table(total),
                              own_metric_table(total),
                              scenario_check_table(total),
                              outcome_table(total)};
    if (with_targets) tables.push_back(step_table("Target", total.targets, total));
    std::erase_if(tables, [](const table& rows) { return rows.size() < 2; });
    if (tables.empty()) continue;
    const std::string label = metrics::label_of(group.variant);
    const std::string count =
        group.runs.size() == 1 ? "1 run" : fmt::format("{} runs together", group.runs.size());
    parts.push_back({label.empty() ? count : fmt::format("{}, {}", label, count), std::move(tables)});
  }
  return parts;
}

std::string slowest_title(const metrics::variant_runs& group) {
  return fmt::format("The slowest requests{}{}", group.variant.empty() ? "" : " with ",
                     metrics::label_of(group.variant));
}

std::string format_sweep(metrics::run_span runs, bool details) {
  std::string text = fmt::format("{}\n{}\n", format_table(sweep_table(runs), runs.front().variant.size()),
                                 sweep_legend(runs));
  if (const table ratios = latency_ratio_table(runs); ratios.size() > 1)
    text += "\nLatency, against the first row's:\n" + format_table(ratios, runs.front().variant.size());
  if (const table speeds = speed_table(runs); speeds.size() > 1)
    text += "\nThe model's output:\n" + format_table(speeds, runs.front().variant.size());
  if (const table used = server_table(runs); used.size() > 1) {
    text += fmt::format("\nThe server's use:\n{}{}\n", format_table(used, runs.front().variant.size()),
                        cpu_placement(runs.front()));
  }
  for (const variant_tables& part : sweep_parts(runs, details)) {
    text += fmt::format("\n{}:", printable(part.title));
    for (const table& rows : part.tables) text += '\n' + format_table(rows);
  }
  if (!details) return text;
  for (const metrics::variant_runs& group : metrics::group_by_variant(runs))
    text += fmt::format("\n{}:{}", printable(slowest_title(group)), format_slowest(group.total()));
  return text + format_failures(sweep_failures(runs));
}

std::vector<metrics::failure_sample> sweep_failures(metrics::run_span runs) {
  std::vector<metrics::failure_sample> all;
  for (const metrics::run_result& run : runs) {
    std::vector<metrics::failure_sample> own = run.failures;
    for (metrics::failure_sample& sample : own)
      sample.step = trim(fmt::format("{} {}", metrics::label_of(run.variant), sample.step));
    metrics::merge_failures(all, own);
  }
  return all;
}

std::vector<std::string> sweep_warnings(metrics::run_span runs) {
  struct occurrences {
    std::string text;
    std::vector<std::string> labels;
    std::size_t count = 0;
  };
  std::map<std::string, occurrences> kinds;
  for (const metrics::run_result& run : runs) {
    for (const std::string& warning : run.warnings) {
      // Warnings of one kind differ only in their figures.
      std::string kind = warning;
      std::erase_if(kind, is_digit);
      occurrences& seen = kinds.try_emplace(kind, occurrences{warning}).first->second;
      ++seen.count;
      const std::string label = metrics::label_of(run.variant);
      if (!label.empty() && std::find(seen.labels.begin(), seen.labels.end(), label) == seen.labels.end())
        seen.labels.push_back(label);
    }
  }
  std::vector<std::string> warnings;
  warnings.reserve(kinds.size());
  for (const auto& [kind, seen] : kinds) {
    warnings.push_back(fmt::format("in {} of {} runs{}: {}", seen.count, runs.size(),
                                   seen.labels.empty() ? "" : " (" + join(seen.labels, "; ") + ")",
                                   seen.text));
  }
  return warnings;
}

namespace {

std::vector<metrics::statistic> extra_columns(const metrics::run_result& first, metrics::metric_table all) {
  std::vector<metrics::statistic> columns = metrics::statistics_with(metrics::metric::exported, all);
  const bool has_streams = first.events > 0 || first.facts.reads_events || first.facts.reads_tokens;
  std::erase_if(columns, [&](const metrics::statistic& each) {
    if (each.source->group() == "server") return !first.server.is_measured();
    return each.source->has(metrics::metric::of_streams) && !has_streams;
  });
  return columns;
}

}  // namespace

std::string sweep_csv_header(const metrics::run_result& first, metrics::metric_table columns) {
  std::string header;
  for (const auto& [name, value] : first.variant) header += name + ',';
  header += "repeat,duration_s,responses,errors,per_second,bytes_read" + csv_latency_header();
  for (const metrics::statistic& extra : extra_columns(first, columns))
    header +=
        fmt::format(",{}{}", extra.name(),
                    extra.source->is_time() ? "_us" : extra.source->path.substr(extra.source->name().size()));
  return header + '\n';
}

std::string sweep_csv_row(metrics::run_span runs, metrics::metric_table columns) {
  const metrics::run_result& run = runs.back();
  std::string row;
  for (const auto& [name, value] : run.variant) row += csv_text(value) + ',';
  const auto repeat = std::count_if(runs.begin(), runs.end(), [&](const metrics::run_result& other) {
    return other.variant == run.variant;
  });
  row += fmt::format("{},{:.6f},{},{},{:.2f},{}{}", repeat, run.duration_s, run.requests.responses,
                     metrics::error_count(run), metrics::answer_rate(run), run.bytes_read,
                     csv_latency_cells(run.latency));
  for (const metrics::statistic& extra : extra_columns(runs.front(), columns)) {
    const std::optional<double> value =
        extra.source->group() != "server" || extra.source->is_measured_in(run) ? extra.of(run) : std::nullopt;
    row += value ? fmt::format(",{:.15g}", *value) : ",";
  }
  return row + '\n';
}

}  // namespace cowrk::report
