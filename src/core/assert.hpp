#pragma once

namespace cowrk {

/// Prints the broken invariant and aborts.
[[noreturn, gnu::cold]] void assertion_failed(const char* condition, const char* file, int line) noexcept;

}  // namespace cowrk

/// States an invariant. It is checked in every build, because a crash is better than a wrong figure; so keep
/// the condition cheap.
#define COWRK_ASSERT(condition)                           \
  (__builtin_expect(static_cast<long>(condition), 1) != 0 \
       ? void()                                           \
       : ::cowrk::assertion_failed(#condition, __FILE_NAME__, __LINE__))
