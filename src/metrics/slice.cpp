#include "metrics/slice.hpp"

#include <utility>

#include "metrics/table.hpp"

namespace cowrk::metrics {
namespace {

template <class Map>
Map take_gains(const Map& now, Map& before) {
  Map gained;
  for (const auto& [key, count] : now) {
    if (const std::uint64_t more = count - std::exchange(before[key], count)) gained[key] = more;
  }
  return gained;
}

}  // namespace

void slice::merge(slice&& other) {
  tally::merge(other);
  start_s = std::min(start_s, other.start_s);
  end_s = std::max(end_s, other.end_s);
  bytes_read += other.bytes_read;
  bytes_written += other.bytes_written;
  active_user_s += other.active_user_s;
  std::move(other.steps.begin(), other.steps.end(), std::back_inserter(steps));
  scenario_checks.insert(scenario_checks.end(), other.scenario_checks.begin(), other.scenario_checks.end());
  std::move(other.transactions.begin(), other.transactions.end(), std::back_inserter(transactions));
  std::move(other.own_metrics.begin(), other.own_metrics.end(), std::back_inserter(own_metrics));
  is_last = is_last && other.is_last;
}

tally take_gain(const tally& now, tally& before) {
  tally gained;
  for (const metric& entry : all_metrics()) {
    const auto take = [&]<class Counts>(Counts tally::* group) {
      const auto* counter = std::get_if<std::uint64_t Counts::*>(&entry.member);
      if (counter == nullptr) return;
      const std::uint64_t count = now.*group.**counter;
      gained.*group.** counter = count - std::exchange(before.*group.**counter, count);
    };
    take(&tally::requests);
    take(&tally::errors);
    if (const auto* counter = std::get_if<std::uint64_t tally::*>(&entry.member))
      gained.** counter = now.**counter - std::exchange(before.**counter, now.**counter);
  }
  for (std::size_t code = 0; code < now.grpc_statuses.size(); ++code)
    gained.grpc_statuses[code] = now.grpc_statuses[code] - before.grpc_statuses[code];
  before.grpc_statuses = now.grpc_statuses;
  for (const outcome which : all_outcomes)
    gained.outcomes[which] = now.outcomes[which] - std::exchange(before.outcomes[which], now.outcomes[which]);
  gained.hanging = now.hanging - std::exchange(before.hanging, now.hanging);
  gained.good_status = take_gains(now.good_status, before.good_status);
  gained.bad_status = take_gains(now.bad_status, before.bad_status);
  gained.status = take_gains(now.status, before.status);
  gained.errors.causes = take_gains(now.errors.causes, before.errors.causes);
  return gained;
}

}  // namespace cowrk::metrics
