#include "app/progress_lines.hpp"

#include <fmt/format.h>

#include <cmath>

#include "system/files.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk::app {

std::string status_summary(const metrics::status_counts& statuses, std::size_t most) {
  std::vector<std::pair<int, std::uint64_t>> ranked(statuses.begin(), statuses.end());
  std::sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) {
    return std::pair(b.second, a.first) < std::pair(a.second, b.first);
  });
  std::vector<std::string> parts;
  for (const auto& [status, count] : ranked) {
    if (parts.size() <= most)
      parts.push_back(parts.size() < most ? fmt::format("{}:{}", status, count) : "...");
  }
  return join(parts, " ");
}

std::string stream_summary(const metrics::run_result& update) {
  std::string rate = format_metric(update.per_second(update.events)) + " events/s";
  if (update.ttft.count() == 0) return rate;
  return fmt::format("{} ttft p99 {}", rate,
                     format_microseconds(static_cast<double>(update.ttft.percentile(99))));
}

void progress_lines::add(const metrics::run_result& update, const std::vector<std::string>& failing) {
  unprinted_.tally::merge(update);
  unprinted_.duration_s += update.duration_s;
  elapsed_s_ += update.duration_s;
  const double due = std::floor(elapsed_s_ / period_s_ + 1e-6);
  if (due <= std::exchange(lines_, due)) return;

  const metrics::run_result seen = std::exchange(unprinted_, {});
  std::vector<std::string> parts{fmt::format("{:g}s", std::round(elapsed_s_ * 10) / 10),
                                 format_metric(seen.rate()) + "/s"};
  for (const double percent : {50, 99}) {
    if (seen.latency.count() > 0)
      parts.push_back(fmt::format(
          "p{} {}", percent, format_microseconds(static_cast<double>(seen.latency.percentile(percent)))));
  }
  if (seen.events > 0) parts.push_back(stream_summary(seen));
  parts.push_back(fmt::format("errors {}", seen.errors.total()));
  if (!seen.status.empty()) parts.push_back(status_summary(seen.status, 6));
  if (!failing.empty()) parts.push_back("failing " + join(failing, ", "));
  print(join(parts, "  "));
}

void progress_lines::note_warmup(duration elapsed) {
  const double due = std::floor(to_seconds(elapsed) / period_s_);
  if (due > std::exchange(warmup_lines_, due)) print("warming up");
}

void progress_lines::print(std::string_view text) const {
  print_diagnostic(printable(fmt::format("progress: {}{}{}", label_, label_.empty() ? "" : "  ", text)) +
                   '\n');
}

}  // namespace cowrk::app
