// The charts of single runs.

#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "report/charts.hpp"
#include "report/load_charts.hpp"
#include "report/tail_text.hpp"
#include "report/wrk_layout.hpp"
#include "text/strings.hpp"

namespace cowrk::report {
namespace {

using metrics::interval;

constexpr const char* time_axis = "Time (s)";
/// There are as many colours.
constexpr std::size_t most_lines = 8;

/// The last interval of an interrupted run may be too short to give a meaningful rate.
bool is_sliver(const interval& span, const metrics::timeline& intervals) {
  return span.length_s < intervals.width_s() / 10 && intervals.intervals().size() > 1;
}

/// `amount` for each second of each interval.
chart::line rate_line(std::string name, const metrics::timeline& intervals,
                      const std::function<double(const interval&)>& amount) {
  chart::line line{std::move(name)};
  for (const interval& span : intervals.intervals()) {
    if (span.length_s > 0 && !is_sliver(span, intervals))
      line.points.push_back({span.end_s, amount(span) / span.length_s});
  }
  return line;
}

chart::line percentile_line(std::string name, const metrics::timeline& intervals, double percent,
                            metrics::packed_histogram interval::* timing = &interval::latency) {
  chart::line line{std::move(name)};
  for (const interval& span : intervals.intervals()) {
    const metrics::histogram samples = (span.*timing).unpack();
    if (samples.count() > 0)
      line.points.push_back({span.end_s, static_cast<double>(samples.percentile(percent)) / 1000});
  }
  return line;
}

chart over_time(std::string title, const char* y_label, std::vector<chart::line> lines = {}) {
  return {std::move(title), time_axis, y_label, chart::scale::linear, std::move(lines)};
}

/// A line for each of the commonest keys of the intervals' `counts`.
template <class Counts>
chart counts_chart(std::string title, const metrics::timeline& intervals, Counts interval::* counts) {
  Counts totals;
  for (const interval& span : intervals.intervals()) {
    for (const auto& [key, count] : span.*counts) totals[key] += count;
  }
  std::vector<std::pair<typename Counts::key_type, std::uint64_t>> ranked(totals.begin(), totals.end());
  std::sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) {
    return std::pair(b.second, a.first) < std::pair(a.second, b.first);
  });
  if (ranked.size() > most_lines) {
    title += fmt::format(", the {} commonest", most_lines);
    ranked.resize(most_lines);
  }
  chart drawing = over_time(std::move(title), rate_axis);
  for (const auto& entry : ranked) {
    drawing.lines.push_back(rate_line(fmt::format("{}", entry.first), intervals, [&](const interval& span) {
      const auto found = (span.*counts).find(entry.first);
      return found != (span.*counts).end() ? static_cast<double>(found->second) : 0;
    }));
  }
  return drawing;
}

chart cause_chart(const metrics::run_result& run) {
  // Without expectations, a bad status has no cause.
  std::vector<interval> spans = run.intervals.intervals();
  for (interval& span : spans) {
    std::uint64_t named = 0;
    for (const auto& [cause, count] : span.causes) named += count;
    if (span.errors > named && !span.status.empty())
      span.causes["status of 400 or more"] = span.errors - named;
  }
  return counts_chart("Errors over time", metrics::timeline(run.intervals.width_s(), std::move(spans)),
                      &interval::causes);
}

chart user_chart(const metrics::run_result& run) {
  chart drawing = over_time("Active users", "Users");
  drawing.unit = "";
  if (run.active_user_s > 0)
    drawing.lines.push_back(rate_line("active users", run.intervals, &interval::active_user_s));
  return drawing;
}

chart heat_map(const metrics::run_result& run) {
  constexpr std::size_t most_columns = 120;
  constexpr double bands_a_decade = 10;
  metrics::timeline columns(run.intervals.width_s(), {}, most_columns);
  for (const interval& span : run.intervals.intervals()) columns.add(span);
  chart drawing = over_time("Latency heat map", "Latency (ms, log scale)");
  for (const interval& span : columns.intervals()) {
    const metrics::histogram samples = span.latency.unpack();
    std::map<double, std::uint64_t> bands;
    for (const metrics::histogram::bucket& entry : samples.buckets())
      bands[std::floor(bands_a_decade * std::log10(std::max(static_cast<double>(entry.value), 1.0)))] +=
          entry.count;
    const auto edge = [&](double band) {
      return std::round(1000 * std::pow(10, band / bands_a_decade)) / 1e6;
    };
    for (const auto& [band, count] : bands) {
      drawing.cells.push_back({span.start_s(), span.end_s, edge(band), edge(band + 1),
                               static_cast<double>(count) / static_cast<double>(samples.count()), count});
    }
  }
  return drawing;
}

std::vector<chart> step_charts(std::string_view noun, const std::vector<metrics::step>& steps) {
  std::vector<const metrics::step*> shown;
  // Those that fail are the ones to look at.
  for (const bool fails : {true, false}) {
    for (const metrics::step& step : steps) {
      if (!step.intervals.intervals().empty() && (step.errors.total() > 0) == fails) shown.push_back(&step);
    }
  }
  shown.resize(std::min(shown.size(), most_lines));
  const std::string which = shown.size() < steps.size() ? fmt::format("{} of the {}s", shown.size(), noun)
                                                        : fmt::format("each {}", noun);
  std::vector<chart> charts{
      over_time("Rate of " + which, rate_axis), over_time("p50 of " + which, latency_axis),
      over_time("p99 of " + which, latency_axis), over_time("Errors of " + which, rate_axis)};
  for (const metrics::step* step : shown) {
    charts[0].lines.push_back(rate_line(step->name, step->intervals, &interval::responses));
    charts[1].lines.push_back(percentile_line(step->name, step->intervals, 50));
    charts[2].lines.push_back(percentile_line(step->name, step->intervals, 99));
    if (step->errors.total() > 0)
      charts[3].lines.push_back(rate_line(step->name, step->intervals, &interval::errors));
  }
  return charts;
}

/// `value` gives zero for an interval that does not have it.
chart server_chart(std::string title, const char* y_label, std::string unit,
                   const metrics::timeline& intervals, const std::function<double(const interval&)>& value) {
  chart drawing = over_time(std::move(title), y_label);
  drawing.unit = std::move(unit);
  chart::line line{"server"};
  for (const interval& span : intervals.intervals()) {
    if (value(span) > 0 && !is_sliver(span, intervals)) line.points.push_back({span.end_s, value(span)});
  }
  if (!line.points.empty()) drawing.lines.push_back(std::move(line));
  return drawing;
}

std::vector<chart> server_charts(const metrics::timeline& intervals) {
  return {server_chart("The server's CPU time for each request", "CPU time (us)", " us", intervals,
                       [](const interval& span) { return span.server.cpu_per_request_us; }),
          server_chart("The server's CPU", "Share of a core (%)", "%", intervals,
                       [](const interval& span) { return 100 * span.server.cpu; }),
          server_chart("The server's peak memory", "Memory (MB)", " MB", intervals,
                       [](const interval& span) {
                         return static_cast<double>(span.server.peak_memory_bytes) / (1U << 20U);
                       }),
          server_chart("The server's context switches", rate_axis, "/s", intervals, [](const interval& span) {
            return span.length_s > 0 ? static_cast<double>(span.server.context_switches) / span.length_s : 0;
          })};
}

/// One for each metric, or several if it has more series than there are colours.
std::vector<chart> scraped_charts(const metrics::run_result& run) {
  std::vector<chart> charts;
  for (const metrics::scraped_series& series : run.scraped) {
    const std::string title = scraped_title(series);
    auto own = std::ranges::find_if(
        charts, [&](const chart& each) { return each.title == title && each.lines.size() < most_lines; });
    if (own == charts.end()) own = charts.insert(own, over_time(title, "Value"));
    own->unit = "";
    const std::string label(trim(scraped_label(series, run)));
    chart::line& line = own->lines.emplace_back(chart::line{label.empty() ? series.metric : label});
    for (const metrics::scraped_series::point& each : series.points)
      line.points.push_back({each.t_s, each.value});
  }
  return charts;
}

/// x is 1 / (1 - percentile), so each nine takes the same room on a log axis.
chart::line spectrum_line(std::string name, const metrics::histogram& latency) {
  chart::line line{std::move(name)};
  for (const spectrum_point& point : percentile_spectrum(latency)) {
    if (point.percent < 100)
      line.points.push_back({100 / (100 - point.percent), static_cast<double>(point.value) / 1000});
  }
  return line;
}

chart spectrum_chart(std::vector<chart::line> lines = {}) {
  return {"Percentile spectrum", "Percentile (%, log scale)", latency_axis, chart::scale::percentile,
          std::move(lines)};
}

}  // namespace

std::vector<chart> charts_of_run(const metrics::run_result& run) {
  const metrics::timeline& intervals = run.intervals;
  std::vector<chart::line> spectra{spectrum_line(run.paced ? "from the due time" : "latency", run.latency)};
  if (run.paced) spectra.push_back(spectrum_line("from the send", run.uncorrected_latency));
  std::vector<chart> charts{
      over_time("Rate over time", rate_axis,
                {rate_line("responses", intervals, &interval::responses),
                 rate_line("errors", intervals, &interval::errors)}),
      over_time("Latency over time", latency_axis,
                {percentile_line("p50", intervals, 50), percentile_line("p90", intervals, 90),
                 percentile_line("p99", intervals, 99)}),
      counts_chart("Statuses over time", intervals, &interval::status),
      cause_chart(run),
      heat_map(run),
      spectrum_chart(std::move(spectra))};
  if (run.facts.has_stages) charts.push_back(load_chart(run));
  for (chart& drawing : scraped_charts(run)) charts.push_back(std::move(drawing));
  if (run.events > 0)
    charts.push_back(
        over_time("Events over time", rate_axis, {rate_line("events", intervals, &interval::events)}));
  if (chart::line median = percentile_line("p50", intervals, 50, &interval::ttft); !median.points.empty()) {
    charts.push_back(over_time("ttft over time", latency_axis,
                               {std::move(median), percentile_line("p99", intervals, 99, &interval::ttft)}));
  }
  for (chart& drawing : server_charts(intervals)) charts.push_back(std::move(drawing));
  for (chart& drawing : step_charts("step", run.steps)) charts.push_back(std::move(drawing));
  for (chart& drawing : step_charts("target", run.targets)) charts.push_back(std::move(drawing));
  charts.push_back(user_chart(run));
  std::erase_if(charts, [](const chart& drawing) { return drawing.lines.empty() && drawing.cells.empty(); });
  for (chart& drawing : charts) drawing.x_until = drawing.x_label == time_axis ? run.duration_s : 0;
  return charts;
}

std::vector<chart> charts_of_runs(const std::vector<titled_runs>& sets) {
  std::vector<chart> charts{
      over_time("Rate over time", rate_axis), spectrum_chart(), over_time("p50 over time", latency_axis),
      over_time("p99 over time", latency_axis), over_time("Errors over time", rate_axis)};
  std::uint64_t errors = 0;
  for (const titled_runs& set : sets) {
    if (set.runs.size() > 1 || metrics::is_sweep(set.runs)) continue;
    const metrics::run_result& run = set.runs.front();
    charts[0].lines.push_back(rate_line(set.title, run.intervals, &interval::responses));
    charts[1].lines.push_back(spectrum_line(set.title, run.latency));
    charts[2].lines.push_back(percentile_line(set.title, run.intervals, 50));
    charts[3].lines.push_back(percentile_line(set.title, run.intervals, 99));
    charts[4].lines.push_back(rate_line(set.title, run.intervals, &interval::errors));
    errors += run.errors.total();
  }
  if (errors == 0) charts.pop_back();
  return charts[0].lines.size() > 1 ? charts : std::vector<chart>{};
}

}  // namespace cowrk::report
