#include "analysis/failure_growth.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "metrics/distributions.hpp"

namespace cowrk::analysis {
namespace {

constexpr double risk = 0.002;
/// So much more needs no further rounds, even if failures come in bursts.
constexpr double gross_growth = 0.25;
constexpr double suspicious_chance = 0.05;

}  // namespace

double failure_growth::failures::share() const {
  return out_of > 0 ? static_cast<double>(count) / static_cast<double>(out_of) : 0;
}

void failure_growth::add_round(failures of_old, failures of_new) {
  for (const auto& [sum, part] : {std::tie(old_, of_old), std::tie(new_, of_new)}) {
    sum.count += part.count;
    sum.out_of += part.out_of;
  }
  if (of_old.out_of == 0 || of_new.out_of == 0) return;
  const auto variance = [](const failures& side) {
    return side.share() * (1 - side.share()) / static_cast<double>(side.out_of);
  };
  growth_.add(of_new.share() - of_old.share(), std::sqrt(variance(of_old) + variance(of_new)));
}

/// That so many of all failures would fall to the new build, if each struck either build alike.
double failure_growth::chance_of_excess() const {
  if (new_.share() <= old_.share() || old_.out_of == 0) return 1;
  return metrics::binomial_tail(
      new_.count, new_.count + old_.count,
      static_cast<double>(new_.out_of) / static_cast<double>(old_.out_of + new_.out_of));
}

metrics::verdict failure_growth::judge(bool is_last_look) const {
  using enum metrics::verdict;
  const double chance = chance_of_excess();
  const bool is_gross = new_.share() - old_.share() > gross_growth && chance < 1e-6;
  if (is_gross || growth_.mean() > growth_.radius(risk)) return failed;
  // Where the old build fails too, a burst may have struck the new one by chance. Only the rounds can tell.
  if (is_last_look && old_.count == 0 && chance < risk / 2) return failed;
  const bool is_suspicious = old_.count == 0 ? new_.count > 0 : chance < suspicious_chance;
  return is_suspicious ? undecided : passed;
}

}  // namespace cowrk::analysis
