#include "analysis/caveats.hpp"

#include <fmt/core.h>

#include "core/number_format.hpp"

namespace cowrk::analysis {

std::vector<std::string> caveats_of(const metrics::run_result& result) {
  std::vector<std::string> warnings;
  if (result.long_waits > 0) {
    warnings.push_back(
        fmt::format("{} of the requests had waited longer than 99% of the answered ones when the run ended; "
                    "the latency holds those waits, and the true times are longer",
                    result.long_waits));
  }
  if (result.outage_s >= 0.01 * result.duration_s && result.outage_s > 0 &&
      result.requests.responses > result.errors.wrong_responses()) {
    warnings.push_back(fmt::format("no good response came for {:.2f}s, which is {} of the time",
                                   result.outage_s,
                                   format_share(std::min(result.outage_s / result.duration_s, 1.0))));
  }
  for (const auto* parts : {&result.steps, &result.targets}) {
    for (const metrics::step& part : *parts) {
      if (part.silent_s > 2 * result.outage_s)
        warnings.push_back(fmt::format("{} answered nothing for the last {:.2f}s", part.name, part.silent_s));
    }
  }
  if (result.requests.unreached > 0) {
    warnings.push_back(
        fmt::format("{} of the requests were not sent, because their origin could not be reached or had "
                    "stopped answering",
                    result.requests.unreached));
  }
  if (result.bodies_without_close_notify > 0) {
    warnings.push_back(
        fmt::format("{} of the bodies had no length and ended without TLS's close_notify, so they may have "
                    "been cut short",
                    result.bodies_without_close_notify));
  }
  if (result.dropped_log_lines > 0) {
    warnings.push_back(
        fmt::format("--log-requests dropped {} lines, because they could not be written fast enough",
                    result.dropped_log_lines));
  }
  return warnings;
}

}  // namespace cowrk::analysis
