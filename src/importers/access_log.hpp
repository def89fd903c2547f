#pragma once

#include "importers/importers.hpp"

namespace cowrk::importers {

recording read_access_log(std::string_view text, std::string_view name);

}  // namespace cowrk::importers
