#include "metrics/statistic.hpp"

#include <fmt/format.h>

#include "text/number_format.hpp"

namespace cowrk::metrics {
namespace {

template <class Record>
std::optional<double> read_statistic(const statistic& wanted, const Record& record) {
  std::optional<double> found;
  wanted.source->visit(record, [&]<class Value>(const Value& value) {
    if constexpr (!std::is_same_v<Value, histogram>) {
      found = static_cast<double>(value);
    } else if (value.count() > 0) {
      found = wanted.percentile ? static_cast<double>(value.percentile(*wanted.percentile)) : value.mean();
    }
  });
  if (found && wanted.source->path.ends_with("_s")) *found *= 1e6;
  return found;
}

}  // namespace

std::optional<double> statistic::of(const run_result& run) const { return read_statistic(*this, run); }
std::optional<double> statistic::of(const tally& step) const { return read_statistic(*this, step); }

std::string statistic::name() const {
  if (!source->is_histogram()) return std::string(source->name());
  return percentile ? fmt::format("{}.p{}", source->name(), *percentile)
                    : fmt::format("{}.mean", source->name());
}

std::string statistic::show(double value) const {
  if (source->is_size()) return format_binary(value) + 'B';
  if (source->has(metric::percentage)) return format_share(value);
  return source->is_time() ? format_microseconds(value) : fmt::format("{:.15g}", value);
}

std::vector<statistic> statistics_with(metric::trait wanted, metric_table table) {
  std::vector<statistic> found;
  for (const metric& entry : table) {
    if (!entry.has(wanted)) continue;
    if (entry.is_histogram()) {
      found.insert(found.end(), {{&entry, 50}, {&entry, 99}});
    } else {
      found.push_back({&entry});
    }
  }
  return found;
}

}  // namespace cowrk::metrics
