#include "metrics/repeats.hpp"

#include <fmt/format.h>

#include "text/strings.hpp"

namespace cowrk::metrics {

std::vector<double> variant_runs::values(const run_figure& figure) const {
  std::vector<double> found;
  found.reserve(runs.size());
  for (const run_result* run : runs) found.push_back(figure(*run));
  return found;
}

bool variant_runs::has_latency() const {
  return std::all_of(runs.begin(), runs.end(),
                     [](const run_result* run) { return run->latency.count() > 0; });
}

run_result variant_runs::total() const {
  run_result sum;
  for (const run_result* run : runs) sum.append(*run);
  if (!runs.empty()) sum.facts = runs.front()->facts;
  return sum;
}

std::vector<variant_runs> group_by_variant(run_span runs) {
  std::vector<variant_runs> groups;
  for (const run_result& run : runs) {
    const auto known = std::find_if(groups.begin(), groups.end(),
                                    [&](const variant_runs& group) { return group.variant == run.variant; });
    (known != groups.end() ? *known : groups.emplace_back(variant_runs{run.variant})).runs.push_back(&run);
  }
  return groups;
}

std::string label_of(const named_values& variant) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : variant) parts.push_back(fmt::format("{}={}", name, value));
  return join(parts, " ");
}

std::vector<double> measured_speeds(const variant_runs& group, const speed_figure& figure) {
  std::vector<double> values =
      group.values([&](const run_result& run) { return speeds_of(run).*figure.member; });
  // A run that made no token has a rate all the same.
  if (figure.member != &model_speeds::tokens_per_second) std::erase(values, 0.0);
  return values;
}

run_figure percentile_figure(double percent) {
  return [percent](const run_result& run) { return static_cast<double>(run.latency.percentile(percent)); };
}

}  // namespace cowrk::metrics
