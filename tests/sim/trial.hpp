#pragma once

#include "engine/run.hpp"
#include "sim/model_server.hpp"

namespace cowrk::sim {

/// A plan, and the world that it runs in.
struct trial {
  std::uint64_t seed = 0;
  engine::plan plan;
  /// One for each origin.
  std::vector<server_habits> servers{1};
  network_conditions conditions;
  bool like_io_uring = false;
  /// The chance that a request is a POST is one in this many; zero for none.
  unsigned one_post_in = 0;
  /// Whether a C++ scenario sends the requests, and not a list of targets.
  bool by_scenario = false;

  [[nodiscard]] protocol speaks() const { return servers.front().speaks; }
  /// The plan, aimed at the servers through simulated executors. It refers to this trial.
  [[nodiscard]] engine::plan simulated_plan() const;
};

trial draw_trial(std::uint64_t seed);
std::string describe(const trial& what);

struct trial_outcome {
  engine::run_outcome run;
  /// One for each thread.
  std::vector<std::shared_ptr<journal>> journals;
};

/// Runs the real engine, with requests that carry their numbers.
trial_outcome run_trial(const trial& what);

}  // namespace cowrk::sim
