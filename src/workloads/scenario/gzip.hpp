#pragma once

#include <cowrk/result.hpp>

#include <string>
#include <string_view>

namespace cowrk::scenarios {

/// Decodes gzip or zlib data. It stops with an error rather than make more than `limit` bytes.
result<std::string> gunzip(std::string_view packed, std::size_t limit);

}  // namespace cowrk::scenarios
