#pragma once

#include <toml++/toml.h>

#include <string_view>

namespace cowrk::cli {

/// Throws a toml::parse_error, also for text that is nested too deeply.
toml::table parse_toml(std::string_view text);

}  // namespace cowrk::cli
