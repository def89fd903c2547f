#include "report/model_tables.hpp"

#include <fmt/format.h>

#include "metrics/inference.hpp"
#include "text/number_format.hpp"

namespace cowrk::report {
namespace {

using metrics::speed_figure;

std::string range_cell(std::uint64_t low, std::uint64_t high) {
  if (high == 0) return "-";
  return low == high ? std::to_string(low) : fmt::format("{}..{}", low, high);
}

std::string asked_input(const metrics::run_result& result) {
  std::string text = range_cell(result.asked_min_input, result.asked_max_input);
  if (result.asked_prefix > 0) text = fmt::format("{} + {}", result.asked_prefix, text);
  return result.asked_turns > 1 ? fmt::format("{} in each of {} turns", text, result.asked_turns) : text;
}

/// `read` gives a figure's value.
template <class Read>
std::vector<std::string> with_speeds(std::vector<std::string> row, Read read) {
  for (const speed_figure& figure : metrics::speed_figures) {
    const double value = read(figure);
    const std::string shown = figure.is_time ? format_microseconds(value) : fmt::format("{:.2f}", value);
    row.push_back(value > 0 ? shown : "-");
  }
  return row;
}

table with_speed_titles(std::vector<std::string> header) {
  for (const speed_figure& figure : metrics::speed_figures) header.emplace_back(figure.title);
  return {std::move(header)};
}

}  // namespace

table length_table(const metrics::run_result& result) {
  table rows{{"Tokens a request", "Asked", "Mean", "Min", "Max"}};
  if (result.output_length.count() == 0 && result.asked_turns == 0) return rows;
  const auto add = [&](const char* name, std::string asked, const metrics::histogram& reached) {
    if (reached.count() > 0) {
      rows.push_back({name, std::move(asked), fmt::format("{:.1f}", reached.mean()),
                      std::to_string(reached.min()), std::to_string(reached.max())});
    } else if (asked != "-") {
      rows.push_back({name, std::move(asked), "-", "-", "-"});
    }
  };
  add("Input", asked_input(result), result.input_length);
  add("Cached", "-", result.cached_length);
  add("Output", range_cell(result.asked_min_output, result.asked_max_output), result.output_length);
  return rows;
}

table speed_table(metrics::run_span runs) {
  std::vector<std::string> names;
  for (const auto& [name, value] : runs.front().variant) names.push_back(name);
  table rows = with_speed_titles(std::move(names));
  if (std::ranges::none_of(runs, [](const metrics::run_result& run) { return run.ttft.count() > 0; }))
    return rows;
  for (const metrics::variant_runs& group : metrics::group_by_variant(runs)) {
    std::vector<std::string> values;
    for (const auto& [name, value] : group.variant) values.push_back(value);
    rows.push_back(with_speeds(std::move(values), [&](const speed_figure& figure) {
      const std::vector<double> measured = metrics::measured_speeds(group, figure);
      return measured.empty() ? 0 : metrics::estimate_median(measured).median;
    }));
  }
  return rows;
}

table speed_table(const metrics::rate_search& search) {
  table rows = with_speed_titles({"Offered/sec"});
  for (const metrics::probe& probe : search.probes) {
    if (!probe.speeds.any()) continue;
    rows.push_back(with_speeds({fmt::format("{:.10g}", probe.rate)},
                               [&](const speed_figure& figure) { return probe.speeds.*figure.member; }));
  }
  return rows;
}

}  // namespace cowrk::report
