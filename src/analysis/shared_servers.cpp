#include "analysis/shared_servers.hpp"

#include <fmt/format.h>

#include "text/number_format.hpp"

namespace cowrk::analysis {
namespace {

/// Beyond this, the median could be the other server's alone.
constexpr double most_shared = 0.5;

/// A server that only one build's load goes to, such as its second port, counts as a part of that build.
shared_load shared_with(const metrics::run_result& own, const metrics::run_result& rival,
                        const std::string& rival_server) {
  shared_load found;
  std::uint64_t all = 0;
  std::uint64_t most = 0;
  for (const auto& [server, count] : own.sent_elsewhere) {
    if (server != rival_server && !rival.sent_elsewhere.contains(server)) continue;
    all += count;
    if (count > most) found.server = server;
    most = std::max(most, count);
  }
  found.share = static_cast<double>(all) /
                static_cast<double>(std::max<std::uint64_t>(own.requests.sent + own.requests.resent, 1));
  return found;
}

std::string describe(const shared_load& load) {
  return fmt::format("{} of the requests went to {} or another server that both builds share",
                     format_share(load.share), load.server);
}

}  // namespace

std::optional<metrics::check_verdict> shared_load::finding() const {
  if (share <= most_shared) return std::nullopt;
  return metrics::check_verdict{"the load goes to the builds", metrics::verdict::no_data,
                                describe(*this) + "; give paths in place of whole URLs",
                                metrics::check_source::versus};
}

std::string shared_load::warning() const {
  return describe(*this) + "; the figures include them, so give a limit to a step or a target of the builds";
}

shared_load shared_load_of(const metrics::run_result& of_old, const metrics::run_result& of_new,
                           const std::array<std::string, 2>& servers) {
  const shared_load first = shared_with(of_old, of_new, servers[1]);
  const shared_load second = shared_with(of_new, of_old, servers[0]);
  return first.share > second.share ? first : second;
}

}  // namespace cowrk::analysis
