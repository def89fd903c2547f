#include "analysis/slice_length.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cowrk::analysis {
namespace {

using namespace std::chrono_literals;

/// So that each user's first request, on its new connection, is a small part.
constexpr double answers_per_user = 10;
/// A stream often opens with a few events at once, which say nothing of its pace.
constexpr double events_per_stream = 20;
constexpr double fewest_answers = 50;
constexpr double most_cut_iterations = 0.2;
constexpr double most_use_together = 0.5;

/// A server that answers either runs most of the time, or wakes up for its requests.
bool has_slept(const metrics::run_result& total) {
  const metrics::server_use& used = total.server;
  return used.is_measured() && used.cpu < 0.002 && 100 * used.context_switches < total.requests.responses;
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

}  // namespace

duration shortest_slice(std::uint64_t connections) {
  return std::max<duration>(20ms, 2ms * static_cast<std::int64_t>(connections));
}

double shortfall_of(const metrics::run_result& trial, std::uint64_t users) {
  const auto answers = static_cast<double>(is_endless(trial) ? trial.events : trial.outcomes.decided());
  const double per_user = is_endless(trial) ? events_per_stream : answers_per_user;
  const double wanted = std::max(fewest_answers, per_user * static_cast<double>(users));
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

std::optional<metrics::check_verdict> shortcoming_of(const metrics::run_result& total) {
  const auto open = [](std::string name, std::string reason) {
    return metrics::check_verdict{std::move(name), metrics::verdict::no_data, std::move(reason),
                                  metrics::check_source::versus};
  };
  if (has_slept(total)) return open("the load goes to the builds", "something else has answered it");
  if (misses_later_steps(total))
    return open("the users get to their last step", "no iteration ended within a slice");
  const double events =
      static_cast<double>(total.events) / std::max(static_cast<double>(total.requests.sent), 1.0);
  if (is_endless(total) && events < events_per_stream / 2)
    return open("the streams get past their opening",
                fmt::format("each had {:.1f} events in a slice", events));
  return std::nullopt;
}

}  // namespace cowrk::analysis
