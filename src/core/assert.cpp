#include "core/assert.hpp"

#include <cstdio>
#include <cstdlib>
#include <tuple>

namespace cowrk {

void assertion_failed(const char* condition, const char* file, int line) noexcept {
  std::ignore = std::fprintf(stderr, "cowrk has a bug: %s does not hold at %s:%d\n", condition, file, line);
  std::abort();
}

}  // namespace cowrk
