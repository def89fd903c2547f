#include "analysis/comparison.hpp"

#include <cmath>
#include <set>

#include "analysis/caveats.hpp"
#include "analysis/compared_figures.hpp"
#include "core/errors.hpp"
#include "text/digest.hpp"
#include "text/strings.hpp"

namespace cowrk::analysis {
namespace {

// The chances of a false alarm, which all the variants of a comparison share. They add up to under 1 in 100.
/// For each of the five gated figures of the totals.
constexpr double significance_of_a_total = 0.001;
/// For the figures of all steps, targets and checks together.
constexpr double significance_of_all_parts = 0.002;

/// Writes the comparison of one variant into the outcome.
struct variant_judge {
  std::string title;
  std::optional<double> limit;
  metrics::comparison& outcome;

  [[nodiscard]] std::string titled(std::string_view text) const {
    return std::string(trim(fmt::format("{} {}", title, text)));
  }

  /// Something is gone, or cannot be compared. That is a regression whatever the limit, if there is one.
  void add_loss(std::string_view text) const {
    (limit ? outcome.regressions : outcome.warnings).push_back(titled(text));
  }

  /// Without a `significance`, the runs were not repeated. Returns whether a figure stands out.
  [[nodiscard]] bool add_table(std::string heading, const std::vector<compared_figure>& figures,
                               std::optional<double> significance) const {
    outcome.parts.push_back({std::move(heading), {{"Figure", "Old", "New", "Change", "Verdict"}}});
    bool stands_out = false;
    for (const compared_figure& figure : figures) {
      // A rare step may be in too few of the runs to show its noise.
      const bool has_spread =
          significance && figure.values.before.size() > 1 && figure.values.after.size() > 1;
      figure_change change = judge_figure(figure.values, figure.gated ? limit : std::nullopt,
                                          has_spread ? significance : std::nullopt);
      if (significance && !has_spread) change.hidden_by_noise = std::exchange(change.past_limit, false);
      std::string verdict = has_spread && !change.hidden_by_noise ? "within noise" : "cannot tell";
      if (change.worse || change.better) verdict = change.worse ? "worse" : "better";
      stands_out = stands_out || change.worse || change.better;

      const std::string name = figure.name + (change.of_worst_runs ? " in the worst run" : "");
      const double ratio = change.after / change.before;
      outcome.parts.back().rows.push_back(
          {name, figure.show(change.before), figure.show(change.after),
           std::isfinite(ratio) ? fmt::format("{:+.1f}%", (ratio - 1) * 100) : "-", verdict});
      if (!limit || !(change.past_limit || change.hidden_by_noise)) continue;
      (change.past_limit ? outcome.regressions : outcome.doubts)
          .push_back(titled(fmt::format("{} went from {} to {}, past the limit of {:g}%{}", name,
                                        figure.show(change.before), figure.show(change.after), *limit * 100,
                                        change.past_limit ? "" : ", but noise could explain that")));
    }
    return stands_out;
  }
};

void compare_variant(const metrics::variant_runs& before, const metrics::variant_runs& after,
                     const variant_judge& judge, std::size_t variants, metrics::metric_table table) {
  const bool repeated = before.runs.size() > 1 && after.runs.size() > 1;
  const auto add = [&](std::string heading, const std::vector<compared_figure>& figures,
                       double significance) {
    const bool stands_out = judge.add_table(
        std::move(heading), figures,
        repeated ? std::optional(significance / static_cast<double>(variants)) : std::nullopt);
    judge.outcome.parts.back().conclusion =
        repeated ? fmt::format(
                       "Medians of {} and {} runs. {} from the noise.", before.runs.size(), after.runs.size(),
                       stands_out ? "What is marked better or worse stands out" : "No difference stands out")
                 : "Without repeats on both sides, cowrk cannot tell a difference from noise; "
                   "record each with --repeat 5.";
  };
  const compared_figures found = gather_figures(before, after, table);
  add(judge.title, found.totals, significance_of_a_total);
  if (!found.parts.empty()) {
    add(judge.titled("Steps, targets and checks"), found.parts,
        significance_of_all_parts / static_cast<double>(found.parts.size()));
  }
  for (const std::string& loss : found.losses) judge.add_loss(loss);
  for (const auto& [side, group] : {std::pair{"old", &before}, std::pair{"new", &after}}) {
    const auto mixed =
        std::find_if(group->runs.begin(), group->runs.end(),
                     [](const metrics::run_result* run) { return run->may_have_mixed_replies(); });
    if (mixed != group->runs.end())
      judge.add_loss(fmt::format("in the {} file, {}", side, describe_mixed_replies(**mixed)));
  }
  for (const std::string& addition : found.additions)
    judge.outcome.warnings.push_back(judge.titled("only the new file has " + addition));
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
  if (!a.agreed_tls.empty() && !b.agreed_tls.empty() && a.agreed_tls != b.agreed_tls)
    add(fmt::format("TLS differs: {} vs {}", a.agreed_tls.text(), b.agreed_tls.text()));
  if (a.shard.count != b.shard.count) add("the settings differ: one of them is only a shard");
  if (a.interrupted || b.interrupted) add("a run was interrupted, so it is shorter than its settings say");
}

bool is_same_variant(const metrics::named_values& a, const metrics::named_values& b) {
  return std::is_permutation(a.begin(), a.end(), b.begin(), b.end());
}

/// The new group with these values; or else one that is new, and differs only in a secret such as a token.
auto find_variant(const metrics::named_values& wanted, const std::vector<metrics::variant_runs>& old_groups,
                  std::vector<metrics::variant_runs>& new_groups) {
  const auto find_in = [](auto& groups, const metrics::named_values& variant) {
    return std::find_if(groups.begin(), groups.end(), [&](const metrics::variant_runs& group) {
      return is_same_variant(group.variant, variant);
    });
  };
  if (const auto same = find_in(new_groups, wanted); same != new_groups.end()) return same;
  const auto plain = [](metrics::named_values variant) {
    // Another body is another variant.
    for (auto& [name, value] : variant) value = name == "url" ? without_digests(value) : value;
    return variant;
  };
  return std::find_if(new_groups.begin(), new_groups.end(), [&](const metrics::variant_runs& group) {
    return is_same_variant(plain(group.variant), plain(wanted)) &&
           find_in(old_groups, group.variant) == old_groups.end();
  });
}

}  // namespace

std::vector<std::string> differing_settings(const metrics::run_result& a, const metrics::run_result& b,
                                            const std::vector<std::string>& ignored) {
  std::set<std::string> names;
  for (const auto* settings : {&a.settings, &b.settings}) {
    for (const auto& [name, value] : *settings) names.insert(name);
  }
  for (const auto* left_out : {&ignored, &a.unrecorded_settings, &b.unrecorded_settings}) {
    for (const std::string& name : *left_out) names.erase(name);
  }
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
    const auto match = single ? new_groups.begin() : find_variant(old_group.variant, old_groups, new_groups);
    if (match == new_groups.end()) {
      variant_judge{"", limit, outcome}.add_loss("only the old file has " +
                                                 metrics::label_of(old_group.variant));
      continue;
    }
    warn_about(old_group, *match, outcome.warnings);
    compare_variant(old_group, *match, {metrics::label_of(old_group.variant), limit, outcome},
                    old_groups.size(), table);
    new_groups.erase(match);
  }
  if (outcome.parts.empty()) fail("the two files have no variant in common; sweep the same flags in both");
  for (const metrics::variant_runs& group : new_groups)
    outcome.warnings.push_back("only the new file has " + metrics::label_of(group.variant));
  return outcome;
}

}  // namespace cowrk::analysis
