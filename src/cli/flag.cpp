#include "cli/flag.hpp"

namespace cowrk::cli {

std::optional<std::size_t> flag::path_start(std::string_view value) const {
  if (file == file_role::none) return std::nullopt;
  if (file == file_role::read_after_at)
    return value.starts_with('@') ? std::optional<std::size_t>(1) : std::nullopt;
  if (file != file_role::read_into_form) return 0;
  const std::size_t equals = value.find('=');
  if (equals == 0 || equals == std::string_view::npos) return std::nullopt;
  const std::string_view content = value.substr(equals + 1);
  return content.starts_with('@') || content.starts_with('<') ? std::optional(equals + 2) : std::nullopt;
}

}  // namespace cowrk::cli
