#include "app/exit_code.hpp"

#include "metrics/run_verdict.hpp"

namespace cowrk::app {

exit_code exit_code_for(metrics::run_span runs) {
  switch (metrics::verdict_of(runs).state) {
    case metrics::run_verdict::kind::passed: return exit_success;
    case metrics::run_verdict::kind::undecided: return exit_undecided;
    case metrics::run_verdict::kind::no_response: return exit_no_response;
    case metrics::run_verdict::kind::failed: return exit_check_failed;
    default: return exit_bad_input;
  }
}

}  // namespace cowrk::app
