#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

// Prometheus's text format for metrics, and OpenMetrics.
namespace cowrk::wire {

struct exposed_sample {
  enum class role : std::uint8_t {
    gauge,
    counter,
    // The parts of a histogram or a summary.
    sum,
    count,
    bucket,
  };

  std::string_view name;
  /// The name without the ending that its role gives it.
  std::string_view family;
  /// What stands between the braces.
  std::string_view labels;
  role is = role::gauge;
  double value = 0;
};

/// Calls `visit` for each sample whose value is a finite number. Returns the first line that is neither a
/// sample nor a comment, at which it has stopped, or nothing.
std::string_view for_each_sample(std::string_view page,
                                 const std::function<void(const exposed_sample&)>& visit);

/// Whether each of `wanted`, such as `code="200"`, is among `labels`.
bool has_labels(std::string_view labels, std::string_view wanted);

}  // namespace cowrk::wire
