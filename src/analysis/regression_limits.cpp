#include "analysis/regression_limits.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk::analysis {
namespace {

/// Under a rate, a build that falls this far behind it has not done the same work.
constexpr double paced_rate_limit = 0.1;

check figure_called(std::string_view name) {
  const std::string lower = to_lower(name);
  std::string_view full = name;
  if (lower == "rate") full = "rps";
  if (lower == "cpu") full = "server.cpu_per_request";
  if (lower == "memory") full = "server.peak_memory";
  check found = parse_figure(full);
  found.text = name;
  return found;
}

/// A count or a total would depend on how long the slices happened to be.
bool has_ratio(const metrics::figure& figure) {
  if (!figure.is_statistic()) return figure.is_rate();
  const metrics::metric& source = *figure.statistic.source;
  return source.is_histogram() ? source.is_time() : source.is_size() || source.has(metrics::metric::gated);
}

bool is_same(const check& a, const check& b) {
  return a.subject == b.subject && a.figure.kind == b.figure.kind &&
         a.figure.statistic.source == b.figure.statistic.source &&
         a.figure.statistic.percentile == b.figure.statistic.percentile;
}

void add_figure(std::vector<limited_figure>& figures, const limited_figure& added) {
  const auto known = std::ranges::find_if(
      figures, [&](const limited_figure& each) { return is_same(each.wanted, added.wanted); });
  (known != figures.end() ? *known : figures.emplace_back(added)).limit = added.limit;
}

}  // namespace

void add_limits(std::string_view text, regression_limits& limits) {
  for (const std::string_view piece : split(text, ',')) {
    const std::size_t equals = piece.rfind('=');
    if (equals == std::string_view::npos) {
      if (piece.find_first_of("<>") != std::string_view::npos)
        fail("{} is a condition; write a limit like 5%, or like cpu=2%,p99=10%", quote(piece));
      limits.bare = parse_share(trim(piece));
      continue;
    }
    const check wanted = figure_called(trim(piece.substr(0, equals)));
    if (wanted.figure.kind->has(metrics::figure_kind::has_share) && !wanted.figure.is_rate())
      fail("{} takes no limit: any more bad outcomes are a regression", quote(wanted.text));
    if (!has_ratio(wanted.figure))
      fail("{} takes no limit; use rate, cpu, memory, or a time such as p99 or login.p50",
           quote(wanted.text));
    add_figure(limits.named, {wanted, parse_share(trim(piece.substr(equals + 1)))});
  }
}

std::vector<limited_figure> figures_for(const regression_limits& limits, const load_traits& load) {
  const std::optional<double> bare = limits.bare;
  std::vector<limited_figure> figures;
  if (load.is_endless) {
    figures = {{figure_called("events.per_second"), bare},
               {figure_called("event_gap.p50"), bare},
               {figure_called("event_gap.p99")}};
  } else {
    figures = {{figure_called("rate"), load.is_paced ? std::max(bare.value_or(0), paced_rate_limit) : bare},
               {figure_called("p50"), bare},
               {figure_called("p99")}};
    if (load.measures_server)
      figures.push_back({figure_called("cpu"), load.is_paced || load.is_saturated ? bare : std::nullopt});
  }
  if (load.has_token_times)
    figures.insert(figures.end(), {{figure_called("ttft.p50"), bare}, {figure_called("tpot.p50"), bare}});
  for (const limited_figure& each : limits.named) add_figure(figures, each);
  return figures;
}

}  // namespace cowrk::analysis
