#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cowrk::metrics {

/// Anything but `passed` fails the run. A check is `undecided` if most of its arrivals are.
enum class verdict : std::uint8_t { passed, failed, no_data, undecided };
inline constexpr std::array<std::string_view, 4> verdict_names{"passed", "failed", "no_data", "undecided"};

/// Who asked for a check: --check, cowrk on the user's behalf, --abort-if, a merge for one of its shards, or
/// `versus`.
enum class check_source : std::uint8_t { user, implied, abort, shard, versus };
inline constexpr std::array<std::string_view, 5> check_source_names{"user", "implied", "abort", "shard",
                                                                    "versus"};

/// What the name of a verdict of --abort-if starts with.
inline constexpr std::string_view abort_prefix = "abort-if ";

struct check_verdict {
  std::string name;
  verdict state = verdict::failed;
  /// The figure and the reason, as text.
  std::string observed;
  check_source source = check_source::user;
  /// The figure: microseconds, a rate per second, a count or a fraction.
  std::optional<double> value;

  [[nodiscard]] bool passed() const { return state == verdict::passed; }
  /// Whether it is a question that `versus` could not answer. Any other check that does not pass has failed.
  [[nodiscard]] bool is_open() const {
    return source == check_source::versus && !passed() && state != verdict::failed;
  }
};

}  // namespace cowrk::metrics
