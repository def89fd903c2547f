#pragma once

#include <map>

#include "metrics/run_result.hpp"

// Figures under names that a server chooses, and of which there may thus be any number.
namespace cowrk::metrics {

/// For the groups of --group-by, and for the metrics of Server-Timing.
inline constexpr std::size_t most_values = 100;
/// Takes the names beyond that number, and those that are longer than `longest_value`.
inline constexpr std::string_view other_values = "(other)";
inline constexpr std::size_t longest_value = 200;
/// The group of the arrivals that have no value.
inline constexpr std::string_view no_value = "(none)";

/// Numbers the names that one thread meets.
class value_names {
 public:
  std::size_t index_of(std::string_view name);
  [[nodiscard]] const std::vector<std::string>& all() const noexcept { return names_; }

 private:
  std::map<std::string, std::size_t, std::less<>> indexes_;
  std::vector<std::string> names_;
  std::size_t own_names_ = 0;
};

/// A name that one side may have counted among its others goes there on both, so that the figures under a
/// name are always whole. The result is in order of the names.
void merge_values(std::vector<step>& into, const std::vector<step>& from);

}  // namespace cowrk::metrics
