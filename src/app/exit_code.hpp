#pragma once

#include "metrics/repeats.hpp"

namespace cowrk::app {

enum exit_code : std::uint8_t {
  exit_success = 0,
  exit_bad_input = 1,
  exit_check_failed = 3,
  exit_no_response = 4,
  exit_undecided = 5
};

exit_code exit_code_for(metrics::run_span runs);
inline exit_code exit_code_for(const metrics::run_result& result) { return exit_code_for({&result, 1}); }

}  // namespace cowrk::app
