#include "analysis/comparison.hpp"

#include <cmath>
#include <set>

#include "core/errors.hpp"
#include "core/number_format.hpp"
#include "core/text.hpp"
#include "metrics/inference.hpp"

namespace cowrk::analysis {
namespace {

/// For each of the eight figures, so that all of them together raise a false alarm less than once in twenty.
constexpr double significance = 0.005;
/// Errors that grow by less than this share of the requests are no regression, however few there were before.
constexpr double least_error_growth = 0.001;

struct figure {
  enum class kind : std::uint8_t { rate, statistic, errors };

  std::string name;
  kind of;
  /// Whether --max-regression applies to it.
  bool gated;
  metrics::statistic statistic;

  [[nodiscard]] std::optional<double> measure(const metrics::run_result& run) const {
    if (of == kind::statistic) return statistic.of(run);
    return of == kind::rate ? run.rate() : run.error_share().value_or(0);
  }

  /// Its value in each repeat; empty if one of them has none.
  [[nodiscard]] std::vector<double> values(const metrics::variant_runs& group) const {
    std::vector<double> found;
    for (const metrics::run_result* run : group.runs) {
      const std::optional<double> value = measure(*run);
      if (!value) return {};
      found.push_back(*value);
    }
    return found;
  }

  [[nodiscard]] bool is_time() const { return of == kind::statistic && statistic.source->is_time(); }

  [[nodiscard]] std::string show(double value) const {
    if (of == kind::statistic) return statistic.show(value);
    return of == kind::rate ? fmt::format("{:.2f}", value) : format_share(value);
  }
};

std::vector<figure> figures_to_compare(metrics::metric_table table) {
  using enum figure::kind;
  const metrics::metric* latency = &metrics::latency_metric();
  std::vector<figure> figures{{"Requests/sec", rate, true},
                              {"Mean", statistic, false, {latency}},
                              {"p50", statistic, true, {latency, 50}},
                              {"p90", statistic, true, {latency, 90}},
                              {"p99", statistic, true, {latency, 99}},
                              {"p99.9", statistic, false, {latency, 99.9}},
                              {"Max", statistic, false, {latency, 100}},
                              {"Errors", errors, true}};
  for (const metrics::statistic& extra : metrics::statistics_with(metrics::metric::compared, table))
    figures.push_back({extra.name(), statistic, false, extra});
  return figures;
}

/// Whether two sets of repeats differ by more than their own spread explains.
bool is_significant(const figure& what, std::vector<double> before, std::vector<double> after) {
  // With two or three repeats the test has little power, but a factor of two between the sets is no noise.
  const auto is_far_below = [](const std::vector<double>& low, const std::vector<double>& high) {
    return 2 * *std::max_element(low.begin(), low.end()) < *std::min_element(high.begin(), high.end());
  };
  if (is_far_below(before, after) || is_far_below(after, before)) return true;
  // Noise in rates and times is multiplicative, so the t-test is made on their logarithms.
  for (std::vector<double>* side : {&before, &after}) {
    for (double& value : *side)
      value = what.of == figure::kind::errors ? value : std::log(std::max(value, 1e-9));
  }
  return metrics::chance_of_no_difference(before, after) < significance;
}

void compare_variant(const metrics::variant_runs& before, const metrics::variant_runs& after,
                     std::optional<double> limit, metrics::metric_table table, metrics::comparison& outcome) {
  const bool repeated = before.runs.size() > 1 && after.runs.size() > 1;
  metrics::comparison::part part{metrics::label_of(before.variant),
                                 {{"Figure", "Old", "New", "Change", "Verdict"}}};
  bool any_significant = false;
  for (const figure& what : figures_to_compare(table)) {
    const std::vector<double> old_values = what.values(before);
    const std::vector<double> new_values = what.values(after);
    if (old_values.empty() || new_values.empty()) continue;
    const double old_value = metrics::estimate_median(old_values).median;
    const double new_value = metrics::estimate_median(new_values).median;
    if (what.statistic.source != &metrics::latency_metric() && old_value == 0 && new_value == 0) continue;
    const double worsening = what.of == figure::kind::rate ? old_value - new_value : new_value - old_value;
    // Ignore a gap within the histogram's resolution: with no variance, even that would test as significant.
    const bool resolved = std::abs(worsening) > std::max(old_value * 0.002, what.is_time() ? 1.0 : 0.0);
    const bool real = repeated && resolved && is_significant(what, old_values, new_values);
    any_significant = any_significant || real;

    std::string verdict = repeated ? "within noise" : "cannot tell";
    if (real) verdict = worsening > 0 ? "worse" : "better";
    const std::string change =
        old_value > 0 ? fmt::format("{:+.1f}%", (new_value / old_value - 1) * 100) : "-";
    part.rows.push_back({what.name, what.show(old_value), what.show(new_value), change, verdict});

    const double allowed =
        std::max(old_value * limit.value_or(0), what.of == figure::kind::errors ? least_error_growth : 0);
    if (limit && what.gated && resolved && worsening > allowed && (real || !repeated)) {
      outcome.regressions.emplace_back(
          trim(fmt::format("{} {} went from {} to {}, past the limit of {:g}%", part.title, what.name,
                           what.show(old_value), what.show(new_value), *limit * 100)));
    }
  }
  part.conclusion = repeated ? fmt::format("Medians of {} and {} runs. {} from the noise.",
                                           before.runs.size(), after.runs.size(),
                                           any_significant ? "What is marked better or worse stands out"
                                                           : "No difference stands out")
                             : "Without repeats on both sides, cowrk cannot tell a difference from noise; "
                               "record each with --repeat 5.";
  outcome.parts.push_back(std::move(part));
}

void warn_about(const metrics::variant_runs& before, const metrics::variant_runs& after,
                std::vector<std::string>& warnings) {
  const metrics::run_result& a = *before.runs.front();
  const metrics::run_result& b = *after.runs.front();
  const auto add = [&](std::string warning) {
    if (std::find(warnings.begin(), warnings.end(), warning) == warnings.end())
      warnings.push_back(std::move(warning));
  };
  for (const std::string& difference : differing_settings(a, b)) add("the settings differ: " + difference);
  if (a.origin.cpu_model != b.origin.cpu_model)
    add(fmt::format("the CPUs differ: {} vs {}", a.origin.cpu_model, b.origin.cpu_model));
  if (a.shard.count != b.shard.count) add("the settings differ: one of them is only a shard");
  if (a.interrupted || b.interrupted) add("a run was interrupted, so it is shorter than its settings say");
}

}  // namespace

std::vector<std::string> differing_settings(const metrics::run_result& a, const metrics::run_result& b,
                                            std::initializer_list<const char*> ignored) {
  std::set<std::string> names;
  for (const auto* settings : {&a.settings, &b.settings}) {
    for (const auto& [name, value] : *settings) names.insert(name);
  }
  for (const char* name : ignored) names.erase(name);
  std::vector<std::string> differences;
  for (const std::string& name : names) {
    const auto value_in = [&](const metrics::run_result& run) {
      return run.settings.contains(name) ? quote(run.settings.at(name)) : "unset";
    };
    if (a.settings.contains(name) && b.settings.contains(name) && a.settings.at(name) == b.settings.at(name))
      continue;
    differences.push_back(fmt::format("{}: {} vs {}", name, value_in(a), value_in(b)));
  }
  return differences;
}

metrics::comparison compare(metrics::run_span before, metrics::run_span after, std::optional<double> limit,
                            metrics::metric_table table) {
  const std::vector<metrics::variant_runs> old_groups = metrics::group_by_variant(before);
  std::vector<metrics::variant_runs> new_groups = metrics::group_by_variant(after);
  const bool single = old_groups.size() == 1 && new_groups.size() == 1;
  metrics::comparison outcome;
  for (const metrics::variant_runs& old_group : old_groups) {
    const auto match =
        std::find_if(new_groups.begin(), new_groups.end(), [&](const metrics::variant_runs& group) {
          return single || std::is_permutation(group.variant.begin(), group.variant.end(),
                                               old_group.variant.begin(), old_group.variant.end());
        });
    if (match == new_groups.end()) {
      outcome.warnings.push_back("only the old file has " + metrics::label_of(old_group.variant));
      continue;
    }
    warn_about(old_group, *match, outcome.warnings);
    compare_variant(old_group, *match, limit, table, outcome);
    new_groups.erase(match);
  }
  if (outcome.parts.empty()) fail("the two files have no variant in common; sweep the same flags in both");
  for (const metrics::variant_runs& group : new_groups)
    outcome.warnings.push_back("only the new file has " + metrics::label_of(group.variant));
  return outcome;
}

}  // namespace cowrk::analysis
