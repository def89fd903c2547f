#pragma once

#include <cowrk/result.hpp>

#include <string>
#include <string_view>

// Rewrites what curl or wrk accepts and Beast does not. Only heads that Beast balks at come here.
namespace cowrk::wire {

/// With a regular status line, CRLF line ends, unfolded fields, and no blanks before a colon. Every field
/// stays. It fails for a line that is no field, and for a field that clients disagree on, if the framing
/// hangs on it.
result<std::string> repaired_head(std::string_view head);

/// A repaired head with only the fields that bear on framing, each once and in its plainest spelling.
/// Values that contradict each other stay, for the parser to refuse.
std::string framing_head(std::string_view repaired, bool head_request);

}  // namespace cowrk::wire
