#pragma once

#include "analysis/check.hpp"

// What `versus` compares, and how much worse each figure may get.
namespace cowrk::analysis {

struct limited_figure {
  /// Its text is the figure's name. It has no condition.
  check wanted;
  /// A share. Without one, the figure is only shown.
  std::optional<double> limit;
};

/// --max-regression.
struct regression_limits {
  /// For the figures that suit the load.
  std::optional<double> bare;
  std::vector<limited_figure> named;
};

/// Adds "5%", or "cpu=2%,p99=10%". Throws a setup_error that shows the right form.
void add_limits(std::string_view text, regression_limits& limits);

/// What decides which figures can show a slower build.
struct load_traits {
  bool is_paced = false;
  bool measures_server = false;
  /// Its streams outlast a slice, so there are events but few responses.
  bool is_endless = false;
  /// The generator sets the rate, and not the server.
  bool is_saturated = false;
  /// A model's answers may differ in length, and so hide a slower token.
  bool has_token_times = false;
  /// In a closed loop that the end of each slice cuts off. Otherwise zero.
  std::uint64_t looping_users = 0;
};

/// All that are shown. Their order does not depend on `is_saturated`.
std::vector<limited_figure> figures_for(const regression_limits& limits, const load_traits& load);

}  // namespace cowrk::analysis
