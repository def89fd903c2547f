#include "analysis/steadiness.hpp"

#include <array>
#include <cmath>
#include <functional>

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

/// One figure, interval by interval.
class interval_figure {
 public:
  /// `total` is the sum of so many values, and `squares` that of their squares.
  void add(double weight, double total, double squares = 0) {
    const sums last = up_to_.back();
    up_to_.push_back({last.weight + weight, last.total + total, last.squares + squares});
  }

  [[nodiscard]] std::size_t size() const { return up_to_.size() - 1; }
  // These are of `count` intervals, from `first` on.
  [[nodiscard]] double weight(std::size_t first, std::size_t count) const {
    return up_to_[first + count].weight - up_to_[first].weight;
  }
  /// Not a number if they have no value.
  [[nodiscard]] double mean(std::size_t first, std::size_t count) const {
    return (up_to_[first + count].total - up_to_[first].total) / weight(first, count);
  }
  [[nodiscard]] double squared_deviations(std::size_t first, std::size_t count) const {
    return std::max(up_to_[first + count].squares - up_to_[first].squares -
                        weight(first, count) * std::pow(mean(first, count), 2),
                    0.0);
  }

  /// The most that the mean of so many intervals in a row has come down, leaving out a slow start.
  [[nodiscard]] double largest_fall(std::size_t count) const {
    double highest = 0;
    double fall = 0;
    for (std::size_t first = size() / 4; first + count <= size(); ++first) {
      highest = std::fmax(highest, mean(first, count));
      fall = std::fmax(fall, highest - mean(first, count));
    }
    return fall;
  }

 private:
  struct sums {
    double weight = 0;
    double total = 0;
    double squares = 0;
  };

  std::vector<sums> up_to_{1};
};

/// Gives the standard error of the growth across three parts of so many intervals, which start at `first`.
using noise_estimate = std::function<double(std::size_t first, std::size_t width)>;

/// Whether the figure rises through three parts at the end of the run, which a passing stall does not make it
/// do. `slope` is what it gains in a second under an overload of 100%.
bool keeps_growing(const interval_figure& figure, const metrics::run_result& result, const histogram& waits,
                   double slope, const noise_estimate& noise) {
  // Until the slow answers have begun to end, even a healthy server has ever more in hand.
  const double judged = 1 - std::clamp(static_cast<double>(waits.percentile(99)) / 1e6 / result.duration_s,
                                       earliest_start, latest_start);
  const double allowed = allowed_growth * slope * judged * result.duration_s * 2 / 3;
  // The shorter stretches are for a queue that began late.
  for (const double share : {judged, std::min(judged, 0.5), 1 - latest_start}) {
    const auto width = static_cast<std::size_t>(share * static_cast<double>(figure.size()) / 3 + 0.2);
    if (width == 0) break;
    const std::size_t first = figure.size() - 3 * width;
    const std::array levels{figure.mean(first, width), figure.mean(first + width, width),
                            figure.mean(first + 2 * width, width)};
    const double growth = levels[2] - levels[0];
    // The waits in one queue are not independent. How far it has come down tells how far chance takes it.
    const double by_chance = std::max(standard_errors * noise(first, width), 2 * figure.largest_fall(width));
    const bool has_cleared = figure.mean(figure.size() - 1, 1) < levels[0] + growth / 10;
    if (growth > std::max(allowed, by_chance) && !has_cleared && levels[1] - levels[0] > growth / 5 &&
        levels[2] - levels[1] > growth / 5)
      return true;
  }
  return false;
}

bool waits_grow(const metrics::run_result& result, const histogram& all,
                metrics::packed_histogram interval::* waits) {
  interval_figure seconds;
  for (const interval& span : result.intervals.intervals()) {
    const histogram samples = (span.*waits).unpack();
    const auto count = static_cast<double>(samples.count());
    seconds.add(count, samples.sum() / 1e6,
                count * (std::pow(samples.mean(), 2) + std::pow(samples.stdev(), 2)) / 1e12);
  }
  return keeps_growing(seconds, result, all, 1, [&](std::size_t first, std::size_t width) -> double {
    double deviations = 0;
    for (std::size_t part = first; part < seconds.size(); part += width) {
      if (seconds.weight(part, width) < 2) return INFINITY;
      deviations += seconds.squared_deviations(part, width);
    }
    const double variance = deviations / (seconds.weight(first, 3 * width) - 3);
    return std::sqrt(variance / seconds.weight(first, width) +
                     variance / seconds.weight(first + 2 * width, width));
  });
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
  const std::vector<interval>& spans = result.intervals.intervals();
  interval_figure open;
  for (const interval& span : spans) open.add(span.length_s, span.active_user_s);
  const double rate = result.per_second(result.due);
  return keeps_growing(open, result, result.latency, rate, [&](std::size_t first, std::size_t width) {
    // Those of the first part, since a queue makes the later ones vary more.
    histogram early;
    for (std::size_t i = first; i < first + width; ++i) early.merge(spans[i].latency.unpack());
    // Even arrivals like clockwork make the count step up and down by one.
    constexpr double of_whole_requests = 0.25;
    return std::sqrt(2 * variance_in_flight(early.count() >= 10 ? early : result.latency, rate, poisson) +
                     of_whole_requests);
  });
}

}  // namespace

steadiness steadiness_of(const metrics::run_result& result, bool poisson) {
  if (result.duration_s <= 0) return steadiness::steady;
  if (waits_grow(result, result.latency, &interval::latency) ||
      waits_grow(result, result.ttft, &interval::ttft))
    return steadiness::queue_grows;
  // A scenario's users are also active while they think, and nothing says for how long.
  if (result.iterations > 0 || !count_grows(result, poisson)) return steadiness::steady;
  const bool is_short =
      static_cast<double>(result.latency.percentile(50)) / 1e6 > latest_start * result.duration_s;
  return is_short ? steadiness::too_short : steadiness::queue_grows;
}

}  // namespace cowrk::analysis
