#include "analysis/diagnosis.hpp"

#include <cmath>

#include "analysis/generator_fault.hpp"
#include "analysis/service_trend.hpp"
#include "core/errors.hpp"
#include "text/strings.hpp"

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

bool is_saturated(const metrics::run_result& result) {
  return result.generator().saturated &&
         (!result.paced || waited_for_connections(result) || result.lag.percentile(99) > 1000);
}

bool fell_short(const metrics::run_result& result) {
  return waited_for_connections(result) || result.errors.timeout > 0;
}

/// The longest that a request waited, to be sent or to be answered.
double worst_delay_us(const metrics::run_result& result) {
  const double backlog_us =
      result.due > 0 ? 1e6 * static_cast<double>(result.requests.unsent) / offered_rate(result) : 0;
  return std::max(backlog_us,
                  static_cast<double>(std::max(result.latency.max(), result.connection_wait.max())));
}

/// Whether the generator's own lateness accounts for at least half of the tail of `delays`.
bool lag_explains(const metrics::run_result& result, const metrics::histogram& delays) {
  const std::uint64_t lag_us = result.lag.percentile(99);
  return lag_us > 1000 && 2 * lag_us >= delays.percentile(99) && result.errors.total() == 0 &&
         !has_backlog(result);
}

/// Whether this machine dropped a frame for each connection that was held up. A queue takes all of them.
bool drops_explain(const metrics::run_result& result) {
  const std::uint64_t held_up = waited_for_connections(result)
                                    ? result.connections
                                    : std::min<std::uint64_t>(result.connections, result.errors.timeout);
  return result.dropped_frames > 0 && result.dropped_frames >= held_up;
}

/// Whether it was out, or a few responses took far longer than the rest, for long enough to explain the
/// queue.
bool server_stalled(const metrics::run_result& result, std::uint64_t users) {
  const metrics::histogram& service = result.uncorrected_latency;
  double out_s = result.outage_s;
  for (const metrics::step& target : result.targets) out_s = std::max(out_s, target.silent_s);
  if (2e6 * out_s >= worst_delay_us(result)) return true;
  // One stall catches a request of every user.
  const double spared = 100 - 100 * static_cast<double>(users + 1) / static_cast<double>(service.count() + 1);
  return service.max() >= 10 * service.percentile(std::clamp(spared, 25.0, 90.0)) &&
         2 * static_cast<double>(service.max()) >= worst_delay_us(result);
}

/// A scenario's users can also be busy thinking.
bool users_were_thinking(const metrics::run_result& result, std::uint64_t users) {
  const metrics::histogram& service = result.uncorrected_latency;
  const double waiting_share = service.sum() / 1e6 / (result.duration_s * static_cast<double>(users));
  return result.iterations > 0 && waiting_share < 0.25 && service.max() < result.connection_wait.max() / 4;
}

/// Why every connection was busy: a slow server does that just as too few connections do.
bottleneck explain_queue(const metrics::run_result& result, std::uint64_t users) {
  const std::uint64_t own_failures =
      count_of(result, errors::out_of_local_ports) + count_of(result, errors::out_of_descriptors);
  if (2 * own_failures > result.errors.connect) return bottleneck::generator;
  if (lag_explains(result, result.connection_wait)) return bottleneck::generator;
  if (result.requests.streaming >= users && result.requests.responses == 0) return bottleneck::connections;
  if (result.requests.responses == 0) return bottleneck::server;
  const bool connected = result.errors.connect == 0;
  if (connected && users_were_thinking(result, users)) return bottleneck::connections;
  const service_trend trend = find_service_trend(result.light_load_service, result.heavy_load_service);
  if (trend == service_trend::grows || server_stalled(result, users)) return bottleneck::server;
  if (trend == service_trend::unclear) return bottleneck::unknown;

  const metrics::histogram& service = result.uncorrected_latency;
  const auto best_us = static_cast<double>(service.min());
  if (users_needed(result, best_us) >= static_cast<double>(users)) return bottleneck::connections;
  // Connections that could not be made were missing too, and nothing shows for how long.
  if (!connected) return shortage(result, users) < 1 ? bottleneck::server : bottleneck::unknown;
  return trend == service_trend::flat || service.mean() <= 1.5 * best_us ? bottleneck::connections
                                                                         : bottleneck::unknown;
}

/// The latency then holds waits for a connection that could not be made, and no slow answer.
bool only_connects_timed_out(const metrics::run_result& result) {
  return !result.paced && result.errors.connect > 0 && result.errors.timeout <= result.requests.unsent;
}

std::string describe_bottleneck(const metrics::run_result& result, std::uint64_t users) {
  const metrics::histogram& service = result.paced ? result.uncorrected_latency : result.latency;
  switch (find_bottleneck(result, users)) {
    case bottleneck::generator: return is_saturated(result) ? describe_saturation(result) : "";
    case bottleneck::unknown:
      return fmt::format(
          "due requests waited for a connection ({} unsent), and cowrk cannot tell what set the limit; run "
          "again with -c {}, and see whether the rate rises or only the latency",
          result.requests.unsent, 2 * result.connections);
    case bottleneck::connections:
      if (result.requests.responses == 0) {
        return fmt::format(
            "every connection held a stream that did not end, so {} due requests were not sent; raise -c",
            result.requests.unsent);
      }
      return fmt::format(
          "every connection was busy, so due requests waited ({} unsent); at {:.2f}ms a response, "
          "this rate needs more connections: try -c {:.0f}",
          result.requests.unsent, service.mean() / 1000,
          std::ceil(std::max(1.5 * shortage(result, users), 2.0) * static_cast<double>(result.connections)));
    case bottleneck::server:
      if (service.count() == 0 || only_connects_timed_out(result)) return {};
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
    case bottleneck::unknown: return "unknown";
    default: return "none";
  }
}

bottleneck find_bottleneck(const metrics::run_result& result, std::uint64_t users) {
  if (is_saturated(result)) return bottleneck::generator;
  if (fell_short(result)) {
    if (drops_explain(result) || hold_up_explains(result, worst_delay_us(result)))
      return bottleneck::generator;
    return waited_for_connections(result) ? explain_queue(result, users) : bottleneck::server;
  }
  // Nothing queued, yet the tail of the latency may be the generator's own.
  const bool lagged = lag_explains(result, result.latency);
  const bool dropped = 100 * result.dropped_frames > result.requests.responses;
  return lagged || dropped || was_held_up_badly(result) ? bottleneck::generator : bottleneck::none;
}

std::vector<std::string> diagnose(const metrics::run_result& result, std::uint64_t users) {
  std::vector<std::string> warnings;
  if (std::string limit = describe_bottleneck(result, users); !limit.empty())
    warnings.push_back(std::move(limit));
  // A thread that is saturated stalls on its own work, which the first warning has covered.
  const bool own_work = is_saturated(result) && result.throttled_us == 0 && result.generator().cpu >= 0.5;
  const bool explains = fell_short(result) && hold_up_explains(result, worst_delay_us(result));
  if (!own_work && (explains || was_held_up_badly(result))) {
    warnings.push_back(describe_hold_up(result));
  } else if (warnings.empty() && fell_short(result) && lag_explains(result, result.connection_wait)) {
    warnings.push_back(describe_lag(result));
  }
  if (result.facts.has_kernel_timestamps && result.wire_latency.count() == 0 && result.requests.responses > 0)
    warnings.emplace_back(
        "--kernel-timestamps: no response came with a timestamp, so there is no wire latency");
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
  if (const std::string causes = list_causes(result, "ws_status_"); !causes.empty())
    warnings.push_back("the server refused to upgrade to WebSocket: " + causes +
                       "; --debug shows its answer");
  if (!result.has_answers() && result.requests.unmet > 0) {
    warnings.push_back(
        fmt::format("no stream ended, and {} of those that were open had not met the expectations",
                    result.requests.unmet));
  } else if (!result.has_answers()) {
    const std::string causes = list_causes(result, "");
    warnings.push_back("no request got a response" + (causes.empty() ? "" : ": " + causes));
  } else if (const std::string causes = list_causes(result, "tls_"); !causes.empty()) {
    warnings.push_back("TLS failed: " + causes);
  } else if (result.errors.timeout > 0 && only_connects_timed_out(result)) {
    warnings.push_back(fmt::format("{} requests timed out before they were sent, because {} connects failed",
                                   result.errors.timeout, result.errors.connect));
  }
  return warnings;
}

}  // namespace cowrk::analysis
