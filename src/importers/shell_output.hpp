#pragma once

#include "importers/shell_words.hpp"

// What bash's simplest commands print, worked out without running them.
namespace cowrk::importers {

/// A variable or a substitution that is longer counts as unknown. No system takes such a command line.
inline constexpr std::size_t longest_expansion = std::size_t{2} << 20U;

/// The bytes of a regular file. Throws a setup_error for anything else, which might never end.
std::string read_regular_file(const std::string& path);
bool is_regular_file(const std::string& path);
/// Throws a setup_error if there is something else than a regular file.
void refuse_special_file(const std::string& path);

/// Takes what follows a backslash in $'...' or in printf's format from `rest`, and gives what it stands for.
std::string take_escape(std::string_view& rest);

/// Of echo, printf and cat. That of any other command is unknown.
shell_input output_of(const shell_command& command);

}  // namespace cowrk::importers
