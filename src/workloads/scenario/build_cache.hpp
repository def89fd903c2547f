#pragma once

#include <string>

#include "system/descriptor.hpp"

namespace cowrk::scenarios {

struct built_scenario {
  std::string library;
  /// While this is held, no other run replaces the library.
  descriptor lock;
};

/// Compiles `source`, an absolute path, unless the cache holds a build of the same files by the same tools.
built_scenario build_scenario(const std::string& source);

}  // namespace cowrk::scenarios
