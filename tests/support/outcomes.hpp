#pragma once

#include "metrics/run_result.hpp"

namespace cowrk::test {

/// Adds that many sent requests with that outcome to a result that a test makes by hand. Those that were
/// answered have `status`, unless it is zero.
inline void add_arrivals(metrics::tally& to, metrics::outcome which, std::uint64_t count, int status = 0) {
  using enum metrics::outcome;
  to.outcomes[which] += count;
  to.requests.sent += count;
  if (which == late || which == overdue) to.errors.timeout += count;
  if (which == late) to.requests.late += count;
  if (which == wrong) (status >= 400 ? to.errors.status : to.errors.expectation) += count;
  if (which == failed) to.errors.read += count;
  if (which == failed || which == overdue || which == undecided) {
    (which == failed ? to.requests.failed : to.requests.unfinished) += count;
    return;
  }
  to.requests.responses += count;
  if (status == 0 || count == 0) return;
  to.status[status] += count;
  (which == good ? to.good_status : to.bad_status)[status] += count;
}

}  // namespace cowrk::test
