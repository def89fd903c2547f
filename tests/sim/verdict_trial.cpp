#include "sim/verdict_trial.hpp"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/checks.hpp"
#include "metrics/run_verdict.hpp"
#include "sim/dice.hpp"

namespace cowrk::sim {
namespace {

constexpr int gates_per_trial = 4;

template <class Choices>
auto one_of(dice& draw, const Choices& choices) {
  return choices.at(draw.from(0, choices.size() - 1));
}

condition draw_figure(dice& draw, const std::vector<true_part>& parts) {
  using enum quantity;
  condition made{draw.one_in(2) ? parts.front() : one_of(draw, parts)};
  made.of = one_of(draw, std::array{errors, errors, outcome, outcome, status, status_class, unfinished,
                                    unsent, rps, success_rps, checks, latency});
  if (made.part.is_transaction) made.of = draw.one_in(2) ? errors : outcome;
  if (made.of == checks) made.part = parts.front();
  if (made.of == outcome) made.detail = static_cast<unsigned>(one_of(draw, metrics::all_outcomes));
  if (made.of == status) made.detail = one_of(draw, std::array{200U, 200U, 302U, 304U, 429U, 503U});
  if (made.of == status_class) made.detail = one_of(draw, std::array{2U, 3U, 4U, 5U});
  if (made.of == latency) made.detail = one_of(draw, std::array{0U, 50U, 90U, 99U, 100U});
  made.is_share = made.of == checks || (made.of <= unsent && !draw.one_in(3));
  return made;
}

/// Most bounds are at the true value, or just beside it.
condition draw_condition(dice& draw, const check_oracle& oracle, const std::vector<true_part>& parts) {
  condition made = draw_figure(draw, parts);
  made.comparison = one_of(draw, std::array{"<", "<=", ">", ">=", "="});
  // Whether "=" is a floor depends on its bound.
  made.bound = 1;
  const double value = (draw.one_in(2) ? oracle.value_of(made) : oracle.worst_of(made)).value_or(1);
  const bool is_whole = !made.is_share && made.of != quantity::rps && made.of != quantity::success_rps;
  const double step = is_whole ? 1 : 0.001;
  made.bound = one_of(draw, std::array{value, value, value - step, value + step,
                                       std::floor(2 * value * draw.random.fraction())});
  made.bound = std::clamp(std::round(made.bound * 1e4) / 1e4, 0.0, made.is_share ? 100 : 1e12);
  return made;
}

std::string_view name_of(metrics::verdict state) {
  return metrics::verdict_names.at(static_cast<std::size_t>(state));
}

std::string try_gate(const check_oracle& oracle, std::vector<condition> gate, metrics::run_result& result,
                     coverage& reached) {
  std::vector<std::string> texts;
  texts.reserve(gate.size());
  for (const condition& each : gate) texts.push_back(each.text());
  const std::string typed = fmt::format("{}", fmt::join(texts, ","));
  std::vector<analysis::check> parsed;
  if (!gate.empty()) parsed = analysis::parse_checks(typed);
  result.checks = analysis::apply_checks(analysis::with_implied(std::move(parsed), result), result);

  for (const condition& each : oracle.implied_by(gate)) gate.push_back(each);
  if (result.checks.size() != gate.size())
    return fmt::format("'{}' makes {} checks, but should make {}\n", typed, result.checks.size(),
                       gate.size());
  std::vector<metrics::verdict> verdicts;
  for (std::size_t i = 0; i < gate.size(); ++i) {
    const metrics::check_verdict& found = result.checks[i];
    const metrics::verdict state = verdicts.emplace_back(oracle.verdict_of(gate[i]));
    const bool is_implied = i >= texts.size();
    reached.add_check(state, is_implied);
    if (found.state == state && found.name == gate[i].text() &&
        (found.source == metrics::check_source::implied) == is_implied)
      continue;
    return fmt::format("{} is {} ({}), but {} should be {} ({})\n", found.name, name_of(found.state),
                       found.observed, gate[i].text(), name_of(state),
                       oracle.value_of(gate[i]).value_or(NAN));
  }
  const std::string_view expected = oracle.verdict_of_run(verdicts);
  const std::string_view found = std::array{"passed", "undecided", "no_response", "failed", "broken"}.at(
      static_cast<std::size_t>(metrics::verdict_of(result).state));
  reached.add_run_verdict(expected);
  return found == expected
             ? ""
             : fmt::format("with '{}' the run is {}, but should be {}\n", typed, found, expected);
}

}  // namespace

std::string try_checks(const trial& what, const books& truth, const std::vector<true_part>& parts,
                       const metrics::run_result& reported, coverage& reached) {
  dice draw{random_source(what.seed, {1})};
  const check_oracle oracle(what, truth);
  metrics::run_result result = reported;
  std::string faults;
  for (int i = 0; i < gates_per_trial; ++i) {
    std::vector<condition> gate;
    for (std::uint64_t left = draw.from(0, 4); left > 0; --left)
      gate.push_back(draw_condition(draw, oracle, parts));
    faults += try_gate(oracle, std::move(gate), result, reached);
  }
  return faults;
}

}  // namespace cowrk::sim
