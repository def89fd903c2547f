#include "core/errors.hpp"
#include "workloads/scenario/scenario_workload.hpp"

namespace cowrk {
namespace {

struct registry {
  scenarios::scenario_set set;
  int built_for = detail::binary_interface;
};

/// In a function, since scenarios register before main.
registry& registered() {
  static registry instance;
  return instance;
}

}  // namespace

scenario::scenario(std::string scenario_name, scenario_function scenario_body, pace own)
    : scenario(std::move(scenario_name),
               scenario_body ? scenarios::paced_body{std::move(scenario_body), own} : scenario_function()) {}

bool detail::register_scenario(int built_for, const char* name, task<> (*body)(user&),
                               double weight) noexcept {
  registered().set.scenarios.emplace_back(name, body, weight);
  registered().built_for = built_for;
  return true;
}

bool detail::register_scenario(int built_for, const char* name, task<> (*body)(user&), pace own) noexcept {
  registered().set.scenarios.emplace_back(name, body, own);
  registered().built_for = built_for;
  return true;
}

bool detail::register_setup(int built_for, task<> (*body)(user&)) noexcept {
  registered().set.setups.emplace_back(body);
  registered().built_for = built_for;
  return true;
}

scenarios::scenario_set scenarios::take_registered() {
  registry taken = std::exchange(registered(), {});
  if (taken.built_for != detail::binary_interface)
    fail("the scenario was built for another version of cowrk; rebuild it");
  return std::move(taken.set);
}

}  // namespace cowrk
