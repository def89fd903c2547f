#pragma once

#include <cerrno>
#include <system_error>

#include "core/errors.hpp"

namespace cowrk::xdp {

/// Throws a setup_error for a step that failed with that errno value.
[[noreturn]] inline void refuse(std::string_view step, int number) {
  const std::string reason = std::generic_category().message(number);
  if (number == EPERM || number == EACCES) {
    fail("--executor xdp needs root, and cannot {}: {}; run it with sudo, or use --executor uring", step,
         reason);
  }
  fail("--executor xdp cannot {}: {}; {}", step, reason,
       number == ENOBUFS ? "raise the limit on locked memory (ulimit -l)" : "use --executor uring");
}

/// For the libraries' calls, which return a negative errno value.
inline int require(int returned, std::string_view step) {
  if (returned < 0) refuse(step, -returned);
  return returned;
}

}  // namespace cowrk::xdp
