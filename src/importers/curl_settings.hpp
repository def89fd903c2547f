#pragma once

#include <map>
#include <string>

#include "importers/curl_options.hpp"
#include "importers/importers.hpp"
#include "net/url.hpp"

namespace cowrk::importers {

/// Flags of a run and their values, which are "true" for a switch, and empty for a flag that must be absent.
/// A flag that makes no difference to the request is not among them.
using run_settings = std::map<std::string, std::string>;

/// How many redirects the command follows. Without --max-redirs, that is as many as a run does.
unsigned redirects_of(const curl_arguments& given);

/// What makes a run reach `url` as curl would. Adds to the test's notes. Throws a setup_error.
run_settings connection_settings(const curl_arguments& given, const net::url& url, recording& test);

}  // namespace cowrk::importers
