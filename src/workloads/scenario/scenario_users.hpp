#pragma once

#include "workloads/scenario/user_state.hpp"

namespace cowrk::scenarios {

/// A run of user ids, and the scenarios that they play.
struct user_group {
  std::vector<scenario> mix;
  std::uint64_t first_user = 0;
  std::uint64_t users = UINT64_MAX;
  /// Whether the run's own rate applies. Otherwise `rate` does, unless that is zero.
  bool has_runs_pace = true;
  double rate = 0;
};

/// One thread's users. With `once`, its user runs each scenario one time, and the thread then stops.
std::unique_ptr<engine::thread_load> make_scenario_users(engine::worker& worker,
                                                         const std::vector<user_group>& groups,
                                                         const scenario_options& options,
                                                         detail::data_cursor& data, bool once);

}  // namespace cowrk::scenarios
