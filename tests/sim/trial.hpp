#pragma once

#include "engine/run.hpp"
#include "sim/model_server.hpp"

namespace cowrk::sim {

/// One scenario: it sends a request for each of its steps in turn.
struct script {
  unsigned weight = 1;
  std::size_t steps = 1;
  /// Whether the transaction "whole" holds all steps, and the transaction "tail" all but the first.
  bool has_whole = false;
  bool has_tail = false;
  /// Whether it checks that each status is 200.
  bool checks = false;
  /// How many redirects its requests ask to follow. With zero, the plan decides.
  unsigned most_redirects = 0;
};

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
  /// Whether that is a flow, in place of the scripts.
  bool by_flow = false;
  std::vector<script> scripts{1};
  /// Whether the last server is one that only redirects lead to.
  bool has_server_abroad = false;
  /// What --expect-status lists.
  std::set<unsigned> expected_statuses;
  /// Whether some event of each stream must have the right value.
  bool expects_value = false;
  /// How the answers are read, by the plan or by the scenarios.
  client::reply_kind replies = client::reply_kind::whole;

  /// How many origins the workload itself names.
  [[nodiscard]] std::size_t origins() const { return servers.size() - (has_server_abroad ? 1 : 0); }
  [[nodiscard]] bool has_streams() const { return replies != client::reply_kind::whole; }
  [[nodiscard]] bool has_tokens() const { return replies == client::reply_kind::model_events; }
  /// How many redirects that request follows.
  [[nodiscard]] unsigned most_redirects(const request_facts& of) const {
    const unsigned own = by_scenario ? scripts.at(of.script).most_redirects : 0;
    return own == 0 && plan.follows_redirects ? 10 : own;
  }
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
