#include "report/charts.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/errors.hpp"
#include "metrics/figures.hpp"
#include "metrics/inference.hpp"
#include "report/json_text.hpp"
#include "report/load_charts.hpp"
#include "text/units.hpp"

namespace cowrk::report {
namespace {

chart::point banded(double x, std::vector<double> samples, double unit) {
  const metrics::median_estimate estimate = metrics::estimate_median(std::move(samples));
  return {x, estimate.median / unit, estimate.low / unit, estimate.high / unit};
}

/// The flag's values as numbers, if they all are plain ones.
std::optional<std::vector<double>> as_numbers(const std::vector<std::string>& values) {
  std::vector<double> numbers;
  try {
    for (const std::string& value : values) numbers.push_back(parse_amount(value));
  } catch (const setup_error&) {
    return std::nullopt;
  }
  return numbers;
}

std::vector<std::string> values_of(const std::vector<metrics::variant_runs>& groups, std::size_t flag) {
  std::vector<std::string> values;
  for (const metrics::variant_runs& group : groups) {
    if (flag >= group.variant.size()) continue;
    const std::string& value = group.variant[flag].second;
    if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
  }
  return values;
}

/// A variant's point, given its place on the x axis and its value of that flag. It may have none.
using point_maker = std::function<std::optional<chart::point>(const metrics::variant_runs& group, double x,
                                                              const std::string& value)>;

/// The first flag with numbers runs along the x axis; the others make the lines.
chart sweep_chart(const std::vector<metrics::variant_runs>& groups, chart drawing,
                  const point_maker& point_of) {
  const metrics::named_values& flags = groups.front().variant;
  std::size_t axis = 0;
  while (axis < flags.size() && !as_numbers(values_of(groups, axis))) ++axis;
  if (axis == flags.size()) axis = 0;
  const std::vector<std::string> values = values_of(groups, axis);
  const std::vector<double> numbers = as_numbers(values).value_or(std::vector<double>{});
  drawing.x_label = flags[axis].first;
  if (numbers.empty()) {
    drawing.x_scale = chart::scale::category;
    drawing.categories = values;
  } else if (const auto [low, high] = std::minmax_element(numbers.begin(), numbers.end());
             *low > 0 && *high / *low > 20) {
    drawing.x_scale = chart::scale::log;
    drawing.x_label += " (log scale)";
  }

  for (const metrics::variant_runs& group : groups) {
    if (axis >= group.variant.size()) continue;
    const auto index = static_cast<std::size_t>(
        std::find(values.begin(), values.end(), group.variant[axis].second) - values.begin());
    metrics::named_values others = group.variant;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(axis));
    const std::string name = others.empty() ? "median" : metrics::label_of(others);
    const auto known = std::find_if(drawing.lines.begin(), drawing.lines.end(),
                                    [&](const chart::line& line) { return line.name == name; });
    chart::line& line = known != drawing.lines.end() ? *known : drawing.lines.emplace_back(chart::line{name});
    if (std::optional<chart::point> point =
            point_of(group, numbers.empty() ? static_cast<double>(index) : numbers[index], values[index]))
      line.points.push_back(std::move(*point));
  }
  return drawing;
}

chart sweep_chart(const std::vector<metrics::variant_runs>& groups, chart drawing,
                  const metrics::run_figure& figure, double unit) {
  return sweep_chart(groups, std::move(drawing),
                     [&](const metrics::variant_runs& group, double x, const std::string& /*value*/) {
                       return banded(x, group.values(figure), unit);
                     });
}

/// A curve for each line of the sweep's other charts.
chart sweep_load_chart(const std::vector<metrics::variant_runs>& groups) {
  std::vector<load_level> measured;
  // Each point only notes which level it stands for.
  chart places =
      sweep_chart(groups, {}, [&](const metrics::variant_runs& group, double x, const std::string& value) {
        const auto median = [&](const metrics::run_figure& figure) {
          return metrics::estimate_median(group.values(figure)).median;
        };
        measured.push_back({median(metrics::answer_rate), median(metrics::percentile_figure(50)),
                            median(metrics::percentile_figure(99)), value});
        return chart::point{x, static_cast<double>(measured.size() - 1)};
      });
  chart drawing = load_chart();
  drawing.title += ", by " + places.x_label.substr(0, places.x_label.find(' '));
  for (chart::line& line : places.lines) {
    std::ranges::sort(line.points, {}, &chart::point::x);
    std::vector<load_level> levels;
    levels.reserve(line.points.size());
    for (const chart::point& each : line.points) levels.push_back(measured[static_cast<std::size_t>(each.y)]);
    add_load_curve(drawing, places.lines.size() > 1 ? line.name : "", std::move(levels),
                   places.categories.empty());
  }
  return drawing;
}

constexpr const char* trade_off_title = "Tokens a second for each user, against those in all";
constexpr const char* user_tokens_axis = "Tokens a second for each user";
constexpr const char* all_tokens_axis = "Tokens a second in all";

std::optional<chart::point> trade_off_point(std::vector<double> for_each_user, std::vector<double> in_all,
                                            std::string load) {
  if (for_each_user.empty()) return std::nullopt;
  chart::point point =
      banded(metrics::estimate_median(std::move(for_each_user)).median, std::move(in_all), 1);
  point.label = std::move(load);
  return point;
}

std::vector<chart> model_charts(const std::vector<metrics::variant_runs>& groups) {
  using metrics::measured_speeds;
  using metrics::speed_figures;
  chart trade_off =
      sweep_chart(groups, {trade_off_title, "", all_tokens_axis},
                  [](const metrics::variant_runs& group, double /*x*/, const std::string& value) {
                    return trade_off_point(measured_speeds(group, speed_figures[1]),
                                           measured_speeds(group, speed_figures[0]), value);
                  });
  trade_off.x_label = user_tokens_axis;
  trade_off.x_scale = chart::scale::linear;
  trade_off.categories.clear();
  std::vector<chart> charts{std::move(trade_off)};
  for (const metrics::speed_figure& figure : speed_figures) {
    if (!figure.is_time) continue;
    charts.push_back(sweep_chart(
        groups, {figure.title, "", latency_axis},
        [&](const metrics::variant_runs& group, double x, const std::string& /*value*/) {
          std::vector<double> times_us = measured_speeds(group, figure);
          return times_us.empty() ? std::nullopt : std::optional(banded(x, std::move(times_us), 1000));
        }));
  }
  return charts;
}

std::vector<chart> model_charts(const metrics::rate_search& search, const char* x_label) {
  // For each rate, the values of each of the `speed_figures`.
  std::map<double, std::array<std::vector<double>, metrics::speed_figures.size()>> by_rate;
  for (const metrics::probe& probe : search.probes) {
    for (std::size_t i = 0; i < metrics::speed_figures.size() && probe.rate > 0; ++i) {
      if (const double value = probe.speeds.*metrics::speed_figures.at(i).member; value > 0)
        by_rate[probe.rate].at(i).push_back(value);
    }
  }
  if (by_rate.empty()) return {};
  std::vector<chart> charts{
      {trade_off_title, user_tokens_axis, all_tokens_axis, chart::scale::linear, {{"probes"}}},
      {"ttft by rate", x_label, latency_axis, chart::scale::log, {{"p50"}, {"p99"}}},
      {"tpot by rate", x_label, latency_axis, chart::scale::log, {{"p50"}, {"p99"}}}};
  for (const auto& [rate, values] : by_rate) {
    if (const auto point = values[0].empty()
                               ? std::nullopt
                               : trade_off_point(values[1], values[0], fmt::format("{:.10g}/s", rate)))
      charts[0].lines[0].points.push_back(*point);
    for (std::size_t i = 2; i < values.size(); ++i) {
      if (!values.at(i).empty())
        charts.at(i / 2).lines.at(i % 2).points.push_back(banded(rate, values.at(i), 1000));
    }
  }
  return charts;
}

}  // namespace

std::vector<chart> charts_of_search(const metrics::rate_search& search) {
  std::map<double, std::array<std::vector<double>, 3>> by_rate;
  for (const metrics::probe& probe : search.probes) {
    if (probe.rate <= 0) continue;
    auto& [achieved, p50, p99] = by_rate[probe.rate];
    achieved.push_back(probe.achieved);
    p50.push_back(static_cast<double>(probe.p50_us));
    p99.push_back(static_cast<double>(probe.p99_us));
  }
  const char* offered = "Offered rate (1/s, log scale)";
  chart rate{"Achieved rate", offered, rate_axis, chart::scale::log, {{"achieved"}, {"offered"}}};
  chart latency{"Latency by rate", offered, latency_axis, chart::scale::log, {{"p50"}, {"p99"}}};
  std::vector<load_level> levels;
  for (const auto& [x, samples] : by_rate) {
    const auto median = [](const std::vector<double>& values) {
      return metrics::estimate_median(values).median;
    };
    levels.push_back({median(samples[0]), median(samples[1]), median(samples[2])});
    rate.lines[0].points.push_back(banded(x, samples[0], 1));
    rate.lines[1].points.push_back({x, x});
    latency.lines[0].points.push_back(banded(x, samples[1], 1000));
    latency.lines[1].points.push_back(banded(x, samples[2], 1000));
  }
  std::vector<chart> charts = model_charts(search, offered);
  charts.insert(charts.end(), {rate, latency, load_chart()});
  add_load_curve(charts.back(), "", std::move(levels));
  return charts;
}

std::vector<chart> charts_of_sweep(metrics::run_span runs) {
  std::vector<metrics::variant_runs> groups = metrics::group_by_variant(runs);
  if (groups.front().variant.empty()) {
    // Plain repeats: one point for each.
    groups.clear();
    for (const metrics::run_result& run : runs)
      groups.push_back({{{"Repeat", std::to_string(groups.size() + 1)}}, {&run}});
  }
  std::vector<chart> charts{
      sweep_chart(groups, {"Throughput", "", rate_axis}, metrics::answer_rate, 1),
      sweep_chart(groups, {"Latency p50", "", latency_axis}, metrics::percentile_figure(50), 1000),
      sweep_chart(groups, {"Latency p99", "", latency_axis}, metrics::percentile_figure(99), 1000)};
  if (groups.size() > 1 && !runs.front().variant.empty()) charts.push_back(sweep_load_chart(groups));
  if (std::ranges::any_of(runs, [](const metrics::run_result& run) { return run.ttft.count() > 0; }))
    std::ranges::move(model_charts(groups), std::back_inserter(charts));
  const auto cpu_of = [](const metrics::run_result& run) { return run.server.cpu_per_request_us; };
  if (std::ranges::all_of(runs, cpu_of)) {
    charts.push_back(
        sweep_chart(groups, {"The server's CPU time for each request", "", "CPU time (us)"}, cpu_of, 1));
    charts.back().unit = " us";
  }
  return charts;
}

std::vector<chart> charts_of_files(const std::vector<titled_runs>& sets) {
  std::vector<chart> sweeps;
  std::size_t count = 0;
  for (const titled_runs& set : sets) {
    if (!metrics::is_sweep(set.runs)) continue;
    std::vector<chart> own = charts_of_sweep(set.runs);
    for (chart& drawing : own) {
      for (chart::line& line : drawing.lines) line.name = fmt::format("{}: {}", set.title, line.name);
    }
    if (sweeps.empty()) {
      sweeps = std::move(own);
    } else if (own[0].x_label == sweeps[0].x_label && own[0].categories == sweeps[0].categories) {
      for (const chart& drawing : own) {
        const auto same = std::ranges::find(sweeps, drawing.title, &chart::title);
        if (same == sweeps.end()) continue;
        same->lines.insert(same->lines.end(), drawing.lines.begin(), drawing.lines.end());
        same->marks.insert(same->marks.end(), drawing.marks.begin(), drawing.marks.end());
      }
      ++count;
    }
  }
  std::vector<chart> charts = charts_of_runs(sets);
  if (count > 0) charts.insert(charts.end(), sweeps.begin(), sweeps.end());
  return charts;
}

std::string chart_json(const chart& drawing) {
  namespace json = boost::json;
  constexpr std::array strokes{"solid", "dots", "dashed"};
  json::array lines;
  for (const chart::line& line : drawing.lines) {
    json::array points;
    for (const chart::point& point : line.points) {
      points.push_back(json::array{point.x, point.y, point.low, point.high});
      if (!point.label.empty()) points.back().get_array().push_back(json_string(point.label));
    }
    lines.push_back(json::object{{"name", json_string(line.name)},
                                 {"stroke", strokes.at(static_cast<std::size_t>(line.drawn))},
                                 {"points", std::move(points)}});
  }
  json::array categories;
  for (const std::string& name : drawing.categories) categories.push_back(json_string(name));
  json::array cells;
  for (const chart::cell& cell : drawing.cells)
    cells.push_back(json::array{cell.x_from, cell.x_to, cell.y_from, cell.y_to,
                                std::round(cell.share * 1e6) / 1e6, cell.count});
  const auto mark_json = [](const chart::point& mark) {
    return json::array{mark.x, mark.y, json_string(mark.label)};
  };
  constexpr std::array scales{"linear", "log", "percentile", "category"};
  return format_json(
      json::object{{"xLabel", json_string(drawing.x_label)},
                   {"yLabel", json_string(drawing.y_label)},
                   {"xScale", scales.at(static_cast<std::size_t>(drawing.x_scale))},
                   {"categories", std::move(categories)},
                   {"unit", drawing.unit.value_or(drawing.y_label == latency_axis ? " ms" : "/s")},
                   {"fitsValues", drawing.fits_values},
                   {"logValues", drawing.has_log_values},
                   {"keepsOrder", drawing.keeps_order},
                   {"xUntil", drawing.x_until},
                   {"marks", array_of(drawing.marks, mark_json)},
                   {"cells", std::move(cells)},
                   {"lines", std::move(lines)}});
}

}  // namespace cowrk::report
