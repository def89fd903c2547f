#include "app/exit_code.hpp"

namespace cowrk::app {

exit_code exit_code_for(const metrics::run_result& result) {
  const auto failed = [](const metrics::check_verdict& check) { return !check.passed; };
  if (std::any_of(result.checks.begin(), result.checks.end(), failed)) return exit_check_failed;
  return result.has_answers() ? exit_success : exit_no_response;
}

}  // namespace cowrk::app
