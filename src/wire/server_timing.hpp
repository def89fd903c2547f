#pragma once

#include <functional>
#include <string_view>

namespace cowrk::wire {

/// Calls `visit(name, milliseconds)` for each metric of the head's Server-Timing fields that has a duration.
void for_each_server_timing(std::string_view head,
                            const std::function<void(std::string_view, double)>& visit);

}  // namespace cowrk::wire
