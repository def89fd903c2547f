#pragma once

#include <chrono>
#include <string_view>

namespace cowrk::cli {

using wall_time = std::chrono::system_clock::time_point;

/// Unix seconds, an ISO 8601 date and time, or a time of day. Without a zone it is local time.
/// Throws a setup_error, also for a time before `now`.
wall_time parse_start_time(std::string_view text, wall_time now);

}  // namespace cowrk::cli
