#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "importers/curl_options.hpp"
#include "net/url.hpp"

namespace cowrk::importers {

/// Throws a setup_error if patterns make so many requests, or so large ones, that the import would be slow.
void require_small_expansion(std::uint64_t urls, std::uint64_t bytes);

/// What curl makes of text with ranges like [1-9] and lists like {a,b}, in its order. Nothing if curl would
/// find it malformed. Throws a setup_error if there would be too many.
std::optional<std::vector<std::string>> expand_patterns(std::string_view text);

/// Where curl sends a request for `typed`. `query` is added to it, and `upload` names the file of -T, if any.
net::url curl_url(const curl_arguments& given, std::string_view typed, std::string_view query,
                  const std::string& upload);

}  // namespace cowrk::importers
