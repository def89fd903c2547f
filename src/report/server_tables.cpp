#include "report/server_tables.hpp"

#include <fmt/format.h>

#include "metrics/figures.hpp"
#include "metrics/inference.hpp"
#include "text/strings.hpp"

namespace cowrk::report {
namespace {

struct server_column {
  const char* title;
  const char* figure;
};

constexpr std::array<server_column, 4> server_columns{{{"CPU/request", "server.cpu_per_request"},
                                                       {"Of a core", "server.cpu"},
                                                       {"Peak memory", "server.peak_memory"},
                                                       {"Context switches", "server.context_switches"}}};

std::string median_cell(const metrics::variant_runs& group, const metrics::figure& figure) {
  std::vector<double> values;
  for (const metrics::run_result* run : group.runs) {
    if (const std::optional<metrics::measurement> found = figure.measure(*run))
      values.push_back(found->value);
  }
  return values.empty() ? "-" : figure.show(metrics::estimate_median(values).median);
}

}  // namespace

table server_table(const metrics::run_result& run) {
  table rows{{"Server", "Use"}};
  if (!run.server.is_measured()) return rows;
  for (const auto& [title, figure] : server_columns)
    rows.push_back({title, median_cell({{}, {&run}}, metrics::figure_named(figure))});
  return rows;
}

table server_table(metrics::run_span runs) {
  table rows(1);
  for (const auto& [name, value] : runs.front().variant) rows[0].push_back(name);
  for (const server_column& column : server_columns) rows[0].emplace_back(column.title);
  if (!runs.front().server.is_measured()) return rows;
  for (const metrics::variant_runs& group : metrics::group_by_variant(runs)) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const auto& [name, value] : group.variant) row.push_back(value);
    for (const server_column& column : server_columns)
      row.push_back(median_cell(group, metrics::figure_named(column.figure)));
  }
  return rows;
}

std::string cpu_placement(const metrics::run_result& run) {
  const auto named = [](const std::string& list) {
    return fmt::format("CPU{} {}", list.find_first_of(",-") != std::string::npos ? "s" : "", printable(list));
  };
  if (run.server_cpus == run.load_cpus)
    return fmt::format("The server and the load shared {}.", named(run.server_cpus));
  return fmt::format("The server ran on {}, and the load on {}.", named(run.server_cpus),
                     named(run.load_cpus));
}

}  // namespace cowrk::report
