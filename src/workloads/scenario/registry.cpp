#include "workloads/scenario/scenario_workload.hpp"

namespace cowrk {
namespace {

/// In a function, since scenarios register before main.
scenarios::scenario_set& registered() {
  static scenarios::scenario_set instance;
  return instance;
}

}  // namespace

bool detail::register_scenario(this_interface /*tag*/, const char* name, task<> (*body)(user&),
                               double weight) noexcept {
  registered().scenarios.emplace_back(name, body, weight);
  return true;
}

bool detail::register_scenario(this_interface /*tag*/, const char* name, task<> (*body)(user&),
                               pace own) noexcept {
  registered().scenarios.emplace_back(name, body, own);
  return true;
}

bool detail::register_setup(this_interface /*tag*/, task<> (*body)(user&)) noexcept {
  registered().setups.emplace_back(body);
  return true;
}

scenarios::scenario_set scenarios::take_registered() { return std::exchange(registered(), {}); }

}  // namespace cowrk
