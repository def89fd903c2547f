#pragma once

#include <optional>
#include <string_view>

namespace cowrk::importers {

/// Unix seconds for a time such as 2030-01-31T12:00:00.250+01:00.
std::optional<double> parse_iso_time(std::string_view text);

/// The same for an access log's 31/Jan/2030:12:00:00 +0100.
std::optional<double> parse_log_time(std::string_view text);

}  // namespace cowrk::importers
