#pragma once

#include <cowrk/user.hpp>

#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace cowrk {

using scenario_function = std::function<task<>(user&)>;

/// A scenario's own load, on top of the users that -c gives to the others.
struct pace {
  /// Iterations a second. Without it, its users go round without a pause.
  double rate = 0;
  /// Without it, as many as -c says.
  unsigned users = 0;
};

/// What a user does in one iteration. When it returns, the next one starts.
class scenario {
 public:
  scenario(std::string scenario_name, scenario_function scenario_body, double scenario_weight = 1)
      : name(std::move(scenario_name)), body(std::move(scenario_body)), weight(scenario_weight) {}
  scenario(std::string scenario_name, scenario_function scenario_body, pace own)
      : name(std::move(scenario_name)), body(std::move(scenario_body)), weight(1), own_pace(own) {}

  std::string name;
  scenario_function body;
  /// Its share of the iterations, relative to the other scenarios.
  double weight;
  /// Without one, it shares the run's users and rate.
  std::optional<pace> own_pace;
};

namespace detail {

/// Raised whenever a binary built against older headers could no longer run. It is the soname's number too.
inline constexpr int binary_interface = 3;

/// Puts that number into the symbols, so that such a scenario is refused before any of its code runs.
template <int Interface>
struct built_for {};
using this_interface = built_for<binary_interface>;

bool register_scenario(this_interface tag, const char* name, task<> (*body)(user&),
                       double weight = 1) noexcept;
bool register_scenario(this_interface tag, const char* name, task<> (*body)(user&), pace own) noexcept;
bool register_setup(this_interface tag, task<> (*body)(user&)) noexcept;

}  // namespace detail
}  // namespace cowrk

#define COWRK_DETAIL_JOIN(a, b) a##b
#define COWRK_DETAIL_ONCE(number) \
  [[maybe_unused]] static const bool COWRK_DETAIL_JOIN(cowrk_registered_, number)

/// At namespace scope: COWRK_SCENARIO(function), with a weight or a `pace` as a second argument if need be.
#define COWRK_SCENARIO(function, ...)                                  \
  COWRK_DETAIL_ONCE(__COUNTER__) = ::cowrk::detail::register_scenario( \
      ::cowrk::detail::this_interface{}, #function, function __VA_OPT__(, ) __VA_ARGS__)

/// Runs `function` once, as a user of its own, before the clock starts. Nothing that it does is counted.
#define COWRK_SETUP(function)      \
  COWRK_DETAIL_ONCE(__COUNTER__) = \
      ::cowrk::detail::register_setup(::cowrk::detail::this_interface{}, function)
