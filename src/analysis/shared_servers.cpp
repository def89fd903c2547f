#include "analysis/shared_servers.hpp"

#include <algorithm>

#include "text/number_format.hpp"

namespace cowrk::analysis {

double shared_share_of(const metrics::run_result& own, const metrics::run_result& rival,
                       const std::string& rival_server) {
  std::uint64_t shared = 0;
  // A server that only one build's load goes to, such as its second port, is a part of that build.
  for (const auto& [server, count] : own.sent_elsewhere) {
    if (server == rival_server || rival.sent_elsewhere.contains(server)) shared += count;
  }
  return static_cast<double>(shared) / static_cast<double>(std::max<std::uint64_t>(own.arrivals(), 1));
}

std::optional<metrics::check_verdict> judge_shared_share(double share, const regression_limits& limits) {
  const auto is_of_whole_load = [](const limited_figure& each) { return each.wanted.subject.empty(); };
  const bool judges_whole_load = limits.bare || std::ranges::any_of(limits.named, is_of_whole_load);
  // Beyond half, the median could be the other server's alone.
  if (share <= 0.5 || !judges_whole_load) return std::nullopt;
  return metrics::check_verdict{
      "the load goes to the builds", metrics::verdict::no_data,
      describe_shared_share(share) + "; send them to the builds, or limit only the builds' steps or targets",
      metrics::check_source::versus};
}

std::string describe_shared_share(double share) {
  return format_share(share) + " of the requests went to servers that both builds share";
}

}  // namespace cowrk::analysis
