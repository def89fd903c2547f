#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/clock.hpp"

// Parsers for quantities as people type them. Each throws a setup_error that shows the right form.
namespace cowrk {

/// A number that is not negative, with an optional k, M or G. Commas may group its thousands.
double parse_amount(std::string_view text);

/// An amount that is whole.
std::uint64_t parse_count(std::string_view text);

/// Bytes: k, M and G are powers of 1024, and may be followed by B or iB.
std::uint64_t parse_size(std::string_view text);

/// A time in us, ms, s, m or h, or in several, as in 1m30s; seconds when bare.
duration parse_duration(std::string_view text);

/// What to say of a bare number where a time must have a unit.
std::string missing_unit(std::string_view number);

/// An amount for each second, or for another time: 30/m, 5/100ms.
double parse_per_second(std::string_view text);

/// A percentage such as 5%, as a fraction.
double parse_share(std::string_view text);

struct status_range {
  unsigned first = 0;
  unsigned last = 0;
};

/// A status such as 404, or a class such as 4xx. Nothing if it is neither.
std::optional<status_range> parse_status_range(std::string_view text);

/// CPU numbers such as 0,2-5.
std::vector<int> parse_cpu_list(std::string_view text);

}  // namespace cowrk
