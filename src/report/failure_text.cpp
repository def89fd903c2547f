#include "report/failure_text.hpp"

#include <fmt/format.h>

#include "text/strings.hpp"

namespace cowrk::report {

std::string failure_title(const metrics::failure_sample& sample) {
  return printable(fmt::format("{}{}{} at {:.2f}s{}{}", sample.cause, sample.step.empty() ? "" : " in ",
                               sample.step, sample.at_s, sample.reason.empty() ? "" : ": ", sample.reason));
}

std::string failure_exchange(const metrics::failure_sample& sample) {
  const std::string head = marked_lines("< ", trim(sample.head));
  return marked_lines("> ", trim(sample.request)) + head +
         (head.empty() || sample.body.empty() ? "" : "<\n") + marked_lines("< ", sample.body);
}

std::string format_failures(std::span<const metrics::failure_sample> samples) {
  std::string text;
  for (const metrics::failure_sample& sample : samples)
    text += fmt::format("\n  Failure: {}\n{}", failure_title(sample),
                        marked_lines("    ", failure_exchange(sample)));
  return text;
}

std::string format_typical_failure(const metrics::run_result& result) {
  using enum metrics::outcome;
  const std::uint64_t bad = result.outcomes[wrong] + result.outcomes[failed];
  const std::uint64_t ended = bad + result.outcomes[good] + result.outcomes[late];
  if (2 * bad <= ended) return {};
  const auto frequency = [&](const metrics::failure_sample& sample) -> std::uint64_t {
    if (sample.head.empty() && sample.body.empty()) return 0;
    const auto by_cause = result.errors.causes.find(sample.cause);
    if (by_cause != result.errors.causes.end()) return by_cause->second;
    const auto by_status = result.status.find(static_cast<int>(sample.status));
    return by_status != result.status.end() ? by_status->second : 0;
  };
  const auto typical =
      std::max_element(result.failures.begin(), result.failures.end(),
                       [&](const auto& a, const auto& b) { return frequency(a) < frequency(b); });
  if (typical == result.failures.end() || frequency(*typical) == 0) return {};
  return fmt::format("note: {} of {} requests failed. One of them, {}\n{}", bad, ended,
                     failure_title(*typical), marked_lines("  ", failure_exchange(*typical)));
}

}  // namespace cowrk::report
