#pragma once

#include <optional>
#include <string_view>

namespace cowrk::importers {

/// Unix seconds for a time such as 2030-01-31T12:00:00.250+01:00. Without a zone it is taken as UTC.
std::optional<double> parse_iso_time(std::string_view text);

/// The same for any time that logs have: also 31/Jan/2030:12:00:00 +0100, 2030/01/31 12:00:00, and Unix time
/// in seconds, milliseconds, microseconds or nanoseconds.
std::optional<double> parse_log_time(std::string_view text);

}  // namespace cowrk::importers
