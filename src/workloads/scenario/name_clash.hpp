#pragma once

#include <string>
#include <string_view>

namespace cowrk::scenarios {

/// A global that this ELF library exports, and that the process already has under the same name. The dynamic
/// linker would give the library the other one. Empty if there is none, or if the file cannot be read as ELF.
std::string find_name_clash(std::string_view library);

}  // namespace cowrk::scenarios
