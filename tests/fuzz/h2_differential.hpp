#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cowrk::test {

/// Plays the script in `input` to cowrk's HTTP/2 session and to libnghttp2's. Throws a logic_error unless
/// they see the same fields, bodies and errors, and send the same. Gives how each stream ended.
std::vector<std::string> compare_h2_sessions(std::string_view input);

}  // namespace cowrk::test
