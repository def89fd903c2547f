#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cowrk::serve {

/// The relative path that a request's target names, or nothing if it is malformed.
/// A directory gets "index.html". Keeping it inside the root is left to the kernel.
std::optional<std::string> path_for(std::string_view target);

std::string_view content_type_of(std::string_view path);

}  // namespace cowrk::serve
