#include "analysis/slice_length.hpp"

#include <algorithm>

namespace cowrk::analysis {
namespace {

using namespace std::chrono_literals;

/// So that each user's first request, on its new connection, is a small part.
constexpr double answers_per_user = 10;
constexpr double fewest_answers = 50;
constexpr double most_cut_iterations = 0.2;
constexpr double most_use_together = 0.5;

}  // namespace

duration shortest_slice(std::uint64_t connections) {
  return std::max<duration>(20ms, 2ms * static_cast<std::int64_t>(connections));
}

double shortfall_of(const metrics::run_result& trial, std::uint64_t users) {
  const auto answers = static_cast<double>(is_endless(trial) ? trial.events : trial.outcomes.decided());
  const double wanted = std::max(fewest_answers, answers_per_user * static_cast<double>(users));
  const double cut =
      static_cast<double>(trial.iterations - std::min(trial.iterations, trial.finished_iterations)) /
      static_cast<double>(std::max<std::uint64_t>(trial.iterations, 1));
  return std::max(wanted / std::max(answers, 1.0), cut / most_cut_iterations);
}

bool fit_together(const metrics::run_result& of_old, const metrics::run_result& of_new,
                  std::size_t server_cpus) {
  double servers = 0;
  double generators = 0;
  for (const metrics::run_result* each : {&of_old, &of_new}) {
    if (each->server.cpu_time_s == 0) return false;
    const metrics::generator_health thread = each->generator();
    servers += each->server.cpu / static_cast<double>(server_cpus);
    // The one includes idle polling, and the other the wait for a CPU.
    generators += std::min(thread.cpu, thread.busy);
  }
  const bool share_cpus = of_old.server_cpus == of_old.load_cpus;
  return (share_cpus ? servers + generators : std::max(servers, generators)) < most_use_together;
}

bool is_endless(const metrics::run_result& trial) {
  return trial.requests.streaming > trial.requests.responses;
}

bool misses_later_steps(const metrics::run_result& total) {
  // A scenario may also loop for ever. Its requests then far outnumber its iterations.
  const auto comes_again = [&](const metrics::step& each) {
    return each.requests.responses > 2 * total.iterations;
  };
  return total.iterations > 0 && total.finished_iterations == 0 && !is_endless(total) &&
         (total.steps.empty() ? total.requests.responses <= 2 * total.iterations
                              : std::ranges::none_of(total.steps, comes_again));
}

}  // namespace cowrk::analysis
