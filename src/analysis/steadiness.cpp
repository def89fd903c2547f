#include "analysis/steadiness.hpp"

#include <array>
#include <cmath>

// A server that serves a share less than it is offered gains that share of the arrivals as a queue, and its
// waits grow by that share of the time. Each shows where the other hides: the count if most requests skip the
// queue or never leave it, and the waits if the requests are few.
namespace cowrk::analysis {
namespace {

using metrics::histogram;
using metrics::interval;

/// The same as a probe may fall short of its rate.
constexpr double allowed_growth = 0.02;
/// Growth must be so many times what chance gives.
constexpr double standard_errors = 3;
/// The shares of the run between which the judged time starts.
constexpr double earliest_start = 0.25;
constexpr double latest_start = 0.75;

/// The judged time in three parts. A queue grows from each to the next, which a passing stall does not.
using thirds = std::array<interval, 3>;

/// It starts once the slow answers have begun to end. Until then, even a healthy server has ever more in
/// hand.
std::optional<thirds> last_thirds(const metrics::run_result& result, const histogram& waits) {
  const double from_s = std::clamp(static_cast<double>(waits.percentile(99)) / 1e6,
                                   earliest_start * result.duration_s, latest_start * result.duration_s);
  const std::vector<interval>& spans = result.intervals.intervals();
  const auto first = std::ranges::find_if(
      spans, [&](const interval& each) { return each.start_s() >= from_s - each.length_s / 2; });
  const auto count = static_cast<std::size_t>(spans.end() - first);
  if (count < 3 || result.duration_s <= 0) return std::nullopt;
  thirds parts;
  for (std::size_t i = 0; i < count; ++i) {
    interval& part = parts.at(3 * i / count);
    const interval& span = first[static_cast<std::ptrdiff_t>(i)];
    if (part.length_s > 0) {
      part.merge(span);
    } else {
      part = span;
    }
  }
  return parts;
}

/// `slope` is the growth in a second that is allowed, and `noise` the standard error of the whole growth.
bool keeps_growing(const thirds& parts, const std::array<double, 3>& levels, double slope, double noise) {
  const auto middle_s = [&](std::size_t i) { return parts.at(i).end_s - parts.at(i).length_s / 2; };
  const double growth = levels[2] - levels[0];
  return growth > std::max(slope * (middle_s(2) - middle_s(0)), standard_errors * noise) &&
         std::min(levels[1] - levels[0], levels[2] - levels[1]) > growth / 5;
}

bool waits_grow(const metrics::run_result& result, const histogram& all,
                metrics::packed_histogram interval::* waits) {
  const std::optional<thirds> parts = last_thirds(result, all);
  if (!parts) return false;
  std::array<double, 3> means_s{};
  std::array<double, 3> counts{};
  double squares = 0;
  for (std::size_t i = 0; i < parts->size(); ++i) {
    const histogram samples = (parts->at(i).*waits).unpack();
    if (samples.count() < 2) return false;
    means_s.at(i) = samples.mean() / 1e6;
    counts.at(i) = static_cast<double>(samples.count());
    squares += std::pow(samples.stdev() / 1e6, 2) * counts.at(i);
  }
  const double variance = squares / (counts[0] + counts[1] + counts[2] - 3);
  return keeps_growing(*parts, means_s, allowed_growth,
                       std::sqrt(variance / counts[0] + variance / counts[2]));
}

/// How much the number of open requests varies by chance, if each takes one of these times.
double variance_in_flight(const histogram& latency, double rate, bool poisson) {
  if (poisson) return rate * latency.mean() / 1e6;
  double seconds = 0;
  double ended = 0;
  std::uint64_t previous_us = 0;
  for (const histogram::bucket& entry : latency.buckets()) {
    // A request of this age is open or not as by the toss of a coin.
    seconds += ended * (1 - ended) *
               static_cast<double>(entry.value - std::exchange(previous_us, entry.value)) / 1e6;
    ended += static_cast<double>(entry.count) / static_cast<double>(latency.count());
  }
  return rate * seconds;
}

bool count_grows(const metrics::run_result& result, bool poisson) {
  const std::optional<thirds> parts = last_thirds(result, result.latency);
  // A scenario's users are also active while they think, and nothing says for how long.
  if (!parts || result.iterations > 0) return false;
  std::array<double, 3> open{};
  for (std::size_t i = 0; i < open.size(); ++i)
    open.at(i) = parts->at(i).active_user_s / parts->at(i).length_s;
  const double rate = result.per_second(result.due);
  // Those of the first part, since a queue makes the later ones vary more.
  const histogram first = parts->front().latency.unpack();
  const double variance = variance_in_flight(first.count() >= 10 ? first : result.latency, rate, poisson);
  // Even arrivals like clockwork make the count step up and down by one.
  constexpr double of_whole_requests = 0.25;
  return keeps_growing(*parts, open, allowed_growth * rate, std::sqrt(2 * variance + of_whole_requests));
}

}  // namespace

steadiness steadiness_of(const metrics::run_result& result, bool poisson) {
  if (waits_grow(result, result.latency, &interval::latency) ||
      waits_grow(result, result.ttft, &interval::ttft))
    return steadiness::queue_grows;
  if (!count_grows(result, poisson)) return steadiness::steady;
  const bool is_short =
      static_cast<double>(result.latency.percentile(50)) / 1e6 > latest_start * result.duration_s;
  return is_short ? steadiness::too_short : steadiness::queue_grows;
}

}  // namespace cowrk::analysis
