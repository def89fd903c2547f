#pragma once

#include "importers/logs/entry.hpp"

namespace cowrk::importers::logs {

/// Reads a line in the common or the combined format. It may have a virtual host in front, and more fields
/// behind. `other_name` gets any of those that looks like a host's name, but is not marked as the Host.
bool read_common_format(std::string_view line, entry& into, std::string_view& other_name);

}  // namespace cowrk::importers::logs
