#pragma once

#include <string_view>

namespace cowrk {

/// Throws a setup_error that begins with `what`, unless the process can take that many more bytes: the least
/// of what the machine has available, and what RLIMIT_AS, RLIMIT_DATA and its cgroups leave.
void require_memory(double bytes, std::string_view what);

/// Makes a failed `new` throw a std::bad_alloc whose message tells a user what to do.
void explain_failed_allocations();

}  // namespace cowrk
