#include "metrics/distributions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cowrk::metrics {
namespace {

/// Bisects for the angle at which a falling tail reaches `chance`. Its tangent covers all positive numbers.
template <class Tail>
double angle_for(double chance, Tail tail_at) {
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 52; ++step) {
    const double middle = (low + high) / 2;
    (tail_at(middle) > chance ? low : high) = middle;
  }
  return low;
}

/// Abramowitz and Stegun, 26.7.3 and 26.7.4.
double student_tail(std::uint64_t degrees, double angle) {
  const double cosine = std::cos(angle);
  const bool is_odd = degrees % 2 == 1;
  double term = std::sin(angle) * (is_odd ? cosine : 1);
  double sum = 0;
  for (std::uint64_t power = degrees % 2; power + 2 <= degrees; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  return (1 - (is_odd ? (angle + sum) * 2 / std::numbers::pi : sum)) / 2;
}

double log_factorial(std::uint64_t count) {
  int sign = 0;
  return ::lgamma_r(static_cast<double>(count) + 1, &sign);
}

double log_choices(std::uint64_t chosen, std::uint64_t all) {
  return log_factorial(all) - log_factorial(chosen) - log_factorial(all - chosen);
}

}  // namespace

double normal_tail(double z) { return std::erfc(z / std::numbers::sqrt2) / 2; }

double normal_bound(double chance) {
  return std::tan(angle_for(chance, [](double angle) { return normal_tail(std::tan(angle)); }));
}

double student_bound(std::uint64_t degrees_of_freedom, double chance) {
  const auto tail_at = [&](double angle) { return student_tail(degrees_of_freedom, angle); };
  return std::sqrt(static_cast<double>(degrees_of_freedom)) * std::tan(angle_for(chance, tail_at));
}

double binomial_tail(std::uint64_t hits, std::uint64_t trials, double chance_of_hit) {
  double term = std::exp(log_choices(hits, trials) + static_cast<double>(hits) * std::log(chance_of_hit) +
                         static_cast<double>(trials - hits) * std::log1p(-chance_of_hit));
  const double odds = chance_of_hit / (1 - chance_of_hit);
  double sum = 0;
  for (; term > sum * 1e-12; ++hits) {
    sum += term;
    term *= odds * static_cast<double>(trials - hits) / static_cast<double>(hits + 1);
  }
  return sum;
}

double poisson_tail(std::uint64_t hits, double mean) {
  double term = std::exp(static_cast<double>(hits) * std::log(mean) - mean - log_factorial(hits));
  double sum = 0;
  for (; term > sum * 1e-12; term *= mean / static_cast<double>(++hits)) sum += term;
  return sum;
}

double hypergeometric_tail(std::uint64_t hits, std::uint64_t drawn, std::uint64_t marked, std::uint64_t all) {
  double sum = 0;
  for (hits = std::max(hits, drawn - std::min(drawn, all - marked)); hits <= std::min(drawn, marked); ++hits)
    sum += std::exp(log_choices(hits, marked) + log_choices(drawn - hits, all - marked) -
                    log_choices(drawn, all));
  return sum;
}

}  // namespace cowrk::metrics
