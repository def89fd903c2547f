#include "analysis/diagnosis.hpp"

#include <cmath>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace cowrk::analysis {
namespace {

double offered_rate(const metrics::run_result& result) { return result.per_second(result.due); }

/// Little's law: concurrency is the arrival rate times the service time.
double users_needed(const metrics::run_result& result, double service_us) {
  return offered_rate(result) * service_us / 1e6;
}

/// The users that the offered rate needs, as a multiple of those that the run had.
double shortage(const metrics::run_result& result, std::uint64_t users) {
  if (result.iterations > 0) return static_cast<double>(result.due) / static_cast<double>(result.iterations);
  return users_needed(result, result.uncorrected_latency.mean()) / static_cast<double>(users);
}

bool has_backlog(const metrics::run_result& result) {
  const std::uint64_t never_tried =
      result.requests.unsent - std::min(result.requests.unsent, result.errors.connect);
  return never_tried > result.threads + result.due / 100;
}

bool waited_for_connections(const metrics::run_result& result) {
  const std::uint64_t noticeable_us =
      std::max<std::uint64_t>(1000, result.uncorrected_latency.percentile(50) / 10);
  // Each thread's first arrival also waits for the thread to wake up.
  const auto samples = static_cast<double>(std::max<std::uint64_t>(result.connection_wait.count(), 1));
  const double percent = std::clamp(100 - 100 * static_cast<double>(result.threads + 1) / samples, 0.0, 95.0);
  const bool waited = percent > 0 && result.connection_wait.percentile(percent) > noticeable_us;
  return result.paced && (has_backlog(result) || waited);
}

std::uint64_t count_of(const metrics::run_result& result, error cause) {
  const auto found = result.errors.causes.find(cause.cause());
  return found == result.errors.causes.end() ? 0 : found->second;
}

std::string list_causes(const metrics::run_result& result, std::string_view prefix) {
  std::vector<std::string> causes;
  for (const auto& [cause, count] : result.errors.causes) {
    if (cause.starts_with(prefix)) causes.push_back(fmt::format("{} ({})", cause, count));
  }
  return join(causes, ", ");
}

std::string describe_bottleneck(const metrics::run_result& result, std::uint64_t users) {
  const metrics::histogram& service = result.paced ? result.uncorrected_latency : result.latency;
  switch (find_bottleneck(result, users)) {
    case bottleneck::generator:
      return fmt::format(
          "the generator was saturated: a thread was busy {:.0f}% of the time, so these figures may show its "
          "limit and not the server's; use more threads (-t), on idle cores",
          result.generator().busy * 100);
    case bottleneck::connections:
      return fmt::format(
          "every connection was busy, so due requests waited ({} unsent); at {:.2f}ms a response, "
          "this rate needs more connections: try -c {:.0f}",
          result.requests.unsent, service.mean() / 1000,
          std::ceil(std::max(1.5 * shortage(result, users), 2.0) * static_cast<double>(result.connections)));
    case bottleneck::server:
      if (service.count() == 0) return {};
      return fmt::format(
          "the server was slow: it took {:.2f}ms at best, {:.2f}ms on average and {:.2f}ms at worst{}",
          static_cast<double>(service.min()) / 1000, service.mean() / 1000,
          static_cast<double>(service.max()) / 1000,
          waited_for_connections(result) ? ", and due requests queued behind the slow ones" : "");
    default: return {};
  }
}

}  // namespace

std::string_view name_of(bottleneck limit) {
  switch (limit) {
    case bottleneck::generator: return "generator";
    case bottleneck::connections: return "connections";
    case bottleneck::server: return "server";
    default: return "none";
  }
}

bottleneck find_bottleneck(const metrics::run_result& result, std::uint64_t users) {
  const bool behind = waited_for_connections(result);
  if (result.generator().saturated && (!result.paced || behind || result.lag.percentile(99) > 1000)) {
    return bottleneck::generator;
  }
  if (!behind) return result.errors.timeout > 0 ? bottleneck::server : bottleneck::none;
  if (result.requests.responses == 0) return bottleneck::server;
  // A slow server also keeps every connection busy. So blame the connections only if the mean service time
  // stayed near the minimum, or if there are too few even at the minimum.
  const metrics::histogram& service = result.uncorrected_latency;
  const auto best_us = static_cast<double>(service.min());
  const bool stayed_fast = service.mean() <= 3 * best_us && result.errors.connect == 0;
  const bool too_few = users_needed(result, best_us) >= static_cast<double>(users);
  // A scenario's users can also be busy thinking.
  const double waiting_share = service.sum() / 1e6 / (result.duration_s * static_cast<double>(users));
  const bool thinking = result.iterations > 0 && waiting_share < 0.25 && result.errors.connect == 0 &&
                        service.max() < result.connection_wait.max() / 4;
  return stayed_fast || too_few || thinking ? bottleneck::connections : bottleneck::server;
}

std::vector<std::string> diagnose(const metrics::run_result& result, std::uint64_t users) {
  std::vector<std::string> warnings;
  if (std::string limit = describe_bottleneck(result, users); !limit.empty())
    warnings.push_back(std::move(limit));
  if (const std::uint64_t count = count_of(result, errors::out_of_local_ports)) {
    warnings.push_back(fmt::format(
        "this machine ran out of local ports {} times, which is not the server's fault; keep connections "
        "alive, add addresses with --bind, or widen net.ipv4.ip_local_port_range",
        count));
  }
  if (const std::uint64_t count = count_of(result, errors::out_of_descriptors)) {
    warnings.push_back(fmt::format(
        "this process ran out of file descriptors {} times, which is not the server's fault; raise the "
        "hard limit (ulimit -Hn) or use fewer connections",
        count));
  }
  if (result.requests.responses == 0) {
    const std::string causes = list_causes(result, "");
    warnings.push_back("no request got a response" + (causes.empty() ? "" : ": " + causes));
  } else if (const std::string causes = list_causes(result, "tls_"); !causes.empty()) {
    warnings.push_back("TLS failed: " + causes);
  }
  return warnings;
}

}  // namespace cowrk::analysis
