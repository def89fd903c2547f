#include "report/load_charts.hpp"

#include <fmt/format.h>

#include "metrics/knee.hpp"
#include "text/number_format.hpp"

namespace cowrk::report {

chart load_chart() {
  chart drawing{"Latency against throughput", "Throughput (1/s)", "Latency (ms, log scale)"};
  drawing.unit = " ms";
  drawing.has_log_values = drawing.keeps_order = true;
  return drawing;
}

void add_load_curve(chart& drawing, const std::string& name, std::vector<load_level> levels, bool has_order) {
  std::erase_if(levels, [](const load_level& each) { return each.throughput <= 0 || each.p50_us <= 0; });
  const std::string prefix = name.empty() ? "" : name + ": ";
  chart::line median{prefix + "p50"};
  chart::line tail{prefix + "p99"};
  std::vector<metrics::load_point> curve;
  for (const load_level& each : levels) {
    median.points.push_back({each.throughput, each.p50_us / 1000});
    tail.points.push_back({.x = each.throughput, .y = each.p99_us / 1000, .label = each.label});
    curve.push_back({each.throughput, each.p50_us});
  }
  if (const std::optional<std::size_t> knee = has_order ? metrics::knee_of(curve) : std::nullopt) {
    const load_level& at = levels[*knee];
    drawing.marks.push_back({.x = at.throughput,
                             .y = at.p50_us / 1000,
                             .label = fmt::format("knee: {}/s", format_metric(at.throughput))});
  }
  drawing.lines.insert(drawing.lines.end(), {std::move(median), std::move(tail)});
}

chart load_chart(const metrics::run_result& run) {
  constexpr std::size_t most_levels = 48;
  metrics::timeline columns(run.intervals.width_s(), {}, most_levels);
  for (const metrics::interval& span : run.intervals.intervals()) columns.add(span);
  std::vector<load_level> levels;
  for (const metrics::interval& span : columns.intervals()) {
    const metrics::histogram latency = span.latency.unpack();
    if (2 * span.length_s < columns.width_s() || latency.count() == 0) continue;
    levels.push_back({span.rate(), static_cast<double>(latency.percentile(50)),
                      static_cast<double>(latency.percentile(99))});
  }
  // By Little's law, this is how many requests were waiting. On the way down, a backlog would bend the curve.
  const auto heaviest = std::ranges::max_element(
      levels, {}, [](const load_level& each) { return each.throughput * each.p50_us; });
  if (heaviest != levels.end() && heaviest != levels.begin()) levels.erase(heaviest + 1, levels.end());
  chart drawing = load_chart();
  add_load_curve(drawing, "", std::move(levels));
  return drawing;
}

}  // namespace cowrk::report
