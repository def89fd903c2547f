#pragma once

#include <cstdint>

namespace cowrk::test {

/// How often any thread has called operator new. A sanitizer has its own operator, and this stays zero.
std::uint64_t allocations();

}  // namespace cowrk::test
