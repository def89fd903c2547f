#pragma once

#include <span>
#include <string_view>

namespace cowrk {

/// A file that the build put into the program.
struct embedded_file {
  std::string_view name;
  std::string_view content;
};

using embedded_files = std::span<const embedded_file>;

}  // namespace cowrk
