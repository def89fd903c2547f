#include "report/versus_report.hpp"

#include <fmt/format.h>

#include "metrics/run_verdict.hpp"
#include "report/server_tables.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk::report {
namespace {

using metrics::paired_figure;

std::string shown(const paired_figure& figure, double value) {
  switch (figure.measured_in) {
    case paired_figure::unit::microseconds: return format_microseconds(value);
    case paired_figure::unit::per_second: return fmt::format("{:.2f}/s", value);
    case paired_figure::unit::bytes: return format_binary(value) + 'B';
    default: return fmt::format("{:.6g}", value);
  }
}

std::string interval_of(const metrics::ratio_estimate& change) {
  return change.is_bounded() ? fmt::format("{:.3f} to {:.3f}", change.low, change.high) : "-";
}

double ratio_at_limit(const paired_figure& figure, double limit) {
  return figure.higher_is_better() ? std::max(1 - limit, 0.0) : 1 + limit;
}

std::string_view verdict_word(const paired_figure& figure) {
  if (!figure.limit) return "-";
  if (figure.state == metrics::verdict::passed) return "pass";
  return figure.state == metrics::verdict::failed ? "regression" : "cannot tell";
}

/// Rounded up to what one would give to -d.
std::string rough_length(double seconds) {
  double unit = seconds > 20 ? 10 : 1;
  if (seconds > 120) unit = seconds > 7200 ? 3600 : 60;
  return format_length(std::ceil(seconds / unit) * unit);
}

std::string pairing_of(const metrics::duel& found) {
  if (found.at_once) return "the load on both builds at once";
  return fmt::format("{} pair{} of {}", found.slice_pairs, found.slice_pairs == 1 ? "" : "s",
                     found.slice_s > 0 ? format_length(found.slice_s) + " slices" : "whole runs");
}

chart ratio_chart(const paired_figure& figure) {
  chart::line each{"each round", {}, chart::stroke::dots};
  chart::line so_far{"all rounds so far, with the interval"};
  for (const paired_figure::pair& pair : figure.pairs) {
    const auto round = static_cast<double>(pair.round);
    const metrics::ratio_estimate& change = pair.so_far;
    each.points.push_back({round, pair.new_value / pair.old_value});
    if (change.is_bounded()) so_far.points.push_back({round, change.ratio, change.low, change.high});
  }
  chart drawing{.title = fmt::format("{}: new over old", figure.name),
                .x_label = "Round",
                .y_label = "Ratio",
                .lines = {each, so_far},
                .unit = "",
                .fits_values = true};
  if (figure.limit) {
    const double limit = ratio_at_limit(figure, *figure.limit);
    drawing.lines.push_back({"limit", {{0, limit}, {each.points.back().x, limit}}, chart::stroke::dashed});
  }
  return drawing;
}

chart pair_chart(const paired_figure& figure) {
  constexpr std::array<std::pair<const char*, const char*>, 4> axes{
      {{"Time (µs)", " µs"}, {rate_axis, "/s"}, {"Bytes", "B"}, {"Value", ""}}};
  const auto& [axis, unit] = axes.at(static_cast<std::size_t>(figure.measured_in));
  chart drawing{.title = fmt::format("{}: the pairs", figure.name),
                .x_label = "Round",
                .y_label = axis,
                .lines = {{"old"}, {"new"}},
                .unit = unit,
                .fits_values = true};
  for (const paired_figure::pair& pair : figure.pairs) {
    drawing.lines[0].points.push_back({static_cast<double>(pair.round), pair.old_value});
    drawing.lines[1].points.push_back({static_cast<double>(pair.round), pair.new_value});
  }
  return drawing;
}

}  // namespace

bool is_regression(metrics::run_span runs) {
  return std::ranges::any_of(runs.back().checks, [](const metrics::check_verdict& each) {
    return each.source == metrics::check_source::versus && each.state == metrics::verdict::failed;
  });
}

std::string duel_conclusion(metrics::run_span runs) {
  using enum metrics::run_verdict::kind;
  const metrics::run_verdict judged = metrics::verdict_of(runs);
  if (judged.passed()) return "Pass: the new build is within its limits.";
  if (judged.state == broken) return "The comparison did not get to its end.";
  if (judged.state == undecided) {
    const double needed_s = metrics::duel_of(runs)->needed_s;
    return needed_s > 0 ? fmt::format("Cannot tell: that would need about -d {}.", rough_length(needed_s))
                        : "Cannot tell, and more time would not help.";
  }
  return is_regression(runs) ? "Regression: the new build is worse."
                             : "Fail: the new build has failed a check.";
}

table ratio_table(const metrics::duel& found) {
  table rows{{"Figure", "Old", "New", "Ratio", fmt::format("{:.3g}% interval", 100 * found.confidence),
              "Limit", "Verdict"}};
  for (const paired_figure& figure : found.figures) {
    if (figure.pairs.empty()) continue;
    rows.push_back({figure.name, shown(figure, figure.typical(&paired_figure::pair::old_value)),
                    shown(figure, figure.typical(&paired_figure::pair::new_value)),
                    fmt::format("{:.3f}", figure.estimate().ratio), interval_of(figure.estimate()),
                    figure.limit ? fmt::format("{:.3f}", ratio_at_limit(figure, *figure.limit)) : "-",
                    std::string(verdict_word(figure))});
  }
  return rows;
}

std::vector<std::string> duel_method(metrics::run_span runs) {
  const metrics::duel& found = *metrics::duel_of(runs);
  std::vector<std::string> lines{
      "Old: " + found.old_name, "New: " + found.new_name,
      fmt::format("{} round{} in {:.1f}s, with {}.", found.rounds, found.rounds == 1 ? "" : "s",
                  found.elapsed_s, pairing_of(found))};
  if (found.restarts) {
    lines.push_back(
        fmt::format("Both servers were started anew for each round. What takes over {:.1f}s to show needs a "
                    "longer --round.",
                    found.longest_round_s));
  } else {
    lines.insert(
        lines.end(),
        {"The servers were not restarted, so the intervals cannot cancel the few percent by which two "
         "starts of one program differ, nor a difference between their CPUs, machines or paths.",
         "Their CPU time is not known. Give commands to --old and --new to have all of that."});
  }
  if (found.pauses)
    lines.emplace_back("One server used CPU without a load, so each was paused during the other's slices.");
  if (!runs.back().server_cpus.empty()) lines.push_back(cpu_placement(runs.back()));
  return lines;
}

std::vector<std::string> duel_warnings(metrics::run_span runs) {
  const std::vector<std::string>& of_old = runs.front().warnings;
  const std::vector<std::string>& of_new = runs.back().warnings;
  std::vector<std::string> all;
  for (const std::string& each : of_old) {
    if (std::ranges::count(of_new, each) == 0) all.push_back("old: " + each);
  }
  all.reserve(all.size() + of_new.size());
  for (const std::string& each : of_new)
    all.push_back(std::ranges::count(of_old, each) > 0 ? each : "new: " + each);
  return all;
}

std::string format_duel(metrics::run_span runs, const text_options& options) {
  std::string text;
  for (const metrics::run_result& run : runs) {
    if (run.has_started() && (options.details || options.distribution))
      text += fmt::format("The {} build, over all its slices:\n{}\n", &run == runs.data() ? "old" : "new",
                          format_report(run, options));
  }
  for (const std::string& line : duel_method(runs)) text += printable(line) + '\n';
  const table ratios = ratio_table(*metrics::duel_of(runs));
  return text + (ratios.size() > 1 ? '\n' + format_table(ratios) : "") + '\n';
}

std::string format_duel_progress(double elapsed_s, std::uint64_t rounds,
                                 const std::vector<paired_figure>& figures) {
  std::vector<std::string> parts;
  for (const paired_figure& figure : figures) {
    if (!figure.limit || figure.pairs.empty()) continue;
    const metrics::ratio_estimate change = figure.estimate();
    parts.push_back(fmt::format("{} {:.3f}{}", printable(figure.name), change.ratio,
                                change.is_bounded() ? fmt::format(" ({})", interval_of(change)) : ""));
  }
  return fmt::format("{:5.1f}s, round {}: {}\n", elapsed_s, rounds,
                     parts.empty() ? "no data" : join(parts, ", "));
}

std::vector<chart> charts_of_duel(const metrics::duel& found) {
  std::vector<chart> charts;
  for (const bool is_judged : {true, false}) {
    for (const paired_figure& figure : found.figures) {
      if (!figure.pairs.empty() && figure.limit.has_value() == is_judged)
        charts.insert(charts.end(), {ratio_chart(figure), pair_chart(figure)});
    }
  }
  return charts;
}

}  // namespace cowrk::report
