#pragma once

#include "metrics/run_result.hpp"

namespace cowrk::app {

enum exit_code : std::uint8_t {
  exit_success = 0,
  exit_bad_input = 1,
  exit_check_failed = 3,
  exit_no_response = 4
};

exit_code exit_code_for(const metrics::run_result& result);

}  // namespace cowrk::app
