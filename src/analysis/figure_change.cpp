#include "analysis/figure_change.hpp"

#include <algorithm>
#include <cmath>

#include "core/assert.hpp"
#include "metrics/inference.hpp"

namespace cowrk::analysis {
namespace {

/// A share of failures that grows by less than this is no regression, however small it was before.
constexpr double least_share_growth = 0.001;
/// One run that fails this much more than any old one is a regression, whatever the other runs did.
constexpr double gross_share_growth = 0.1;
/// The noise from run to run that is assumed of a few runs. It takes a factor of about 1.5 to stand out
/// from the first, and of 2 from the others.
constexpr double usual_noise = 0.12;
constexpr double part_noise = 0.16;
constexpr double tail_noise = 0.22;

/// The values on a scale where higher is worse, and where noise does not depend on their size.
std::vector<double> badness(const figure_values& figure, std::vector<double> values, double sign) {
  for (double& value : values) {
    if (figure.of == figure_values::kind::share) {
      // Anscombe's transform, which gives a binomial count a constant variance.
      value = sign * std::asin(std::sqrt((value * figure.events + 0.375) / (figure.events + 0.75)));
    } else {
      const double logarithm = std::log(std::clamp(value, std::max(figure.resolution / 2, 1e-9), 1e30));
      value = sign * (figure.of == figure_values::kind::rate ? -logarithm : logarithm);
    }
  }
  return values;
}

metrics::noise_bounds noise_of(const figure_values& figure, double typical) {
  const double sampling = 0.5 / std::sqrt(std::max(figure.events, 1.0));
  const double usual = figure.of_part ? part_noise : usual_noise;
  if (figure.of == figure_values::kind::share) {
    return {sampling / std::sqrt(std::max(typical * figure.events, 1.0)), sampling,
            std::max(sampling, usual * std::sqrt(typical))};
  }
  const double step = std::min(0.5, figure.resolution / std::max(typical, 1e-9));
  if (figure.of == figure_values::kind::rate) return {step, sampling, std::max(2 * sampling, usual)};
  // A histogram keeps three digits.
  return {std::max(step, 0.001), step, std::max(sampling, figure.in_tail ? tail_noise : usual)};
}

/// Medians hide a minority of runs, which is right for noise, but not for a run that broke down.
void judge_worst_runs(const figure_values& figure, std::optional<double> limit, figure_change& change) {
  const auto [best, worst] = std::minmax_element(figure.before.begin(), figure.before.end());
  const double worst_new = *std::max_element(figure.after.begin(), figure.after.end());
  const double noise = 2 / std::sqrt(std::max(figure.events, 1.0)) + 2 * (*worst - *best);
  const double growth = worst_new - *worst;
  if (growth <= std::min(gross_share_growth + noise, 0.9) || growth <= *worst * limit.value_or(0)) return;
  change = {*worst, worst_new, true, true, false, limit.has_value()};
}

}  // namespace

figure_change judge_figure(const figure_values& values, std::optional<double> limit,
                           std::optional<double> significance) {
  COWRK_ASSERT(!values.before.empty() && !values.after.empty());
  figure_change change{metrics::estimate_median(values.before).median,
                       metrics::estimate_median(values.after).median};
  const double worsening =
      values.of == figure_values::kind::rate ? change.before - change.after : change.after - change.before;
  // A gap within the histogram's resolution means nothing, however steady the runs are.
  const double least =
      std::max(change.before * 0.002, values.of == figure_values::kind::cost ? values.resolution : 0);
  if (significance && std::abs(worsening) > least) {
    const double sign = worsening > 0 ? 1 : -1;
    (worsening > 0 ? change.worse : change.better) =
        metrics::stands_above(badness(values, values.before, sign), badness(values, values.after, sign),
                              noise_of(values, change.before), *significance);
  }
  const double allowed = std::max({change.before * limit.value_or(0), least,
                                   values.of == figure_values::kind::share ? least_share_growth : 0});
  change.past_limit = limit && worsening > allowed && (change.worse || !significance);
  change.hidden_by_noise = limit && worsening > allowed && !change.past_limit;
  if (significance && values.of == figure_values::kind::share && !(limit ? change.past_limit : change.worse))
    judge_worst_runs(values, limit, change);
  return change;
}

}  // namespace cowrk::analysis
