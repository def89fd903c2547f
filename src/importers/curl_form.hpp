#pragma once

#include "importers/curl_files.hpp"
#include "importers/curl_options.hpp"
#include "importers/importers.hpp"

namespace cowrk::importers {

/// Gives the request, which has its headers, what -F and --form-string send. That is a `form` where a test
/// file's can say the same and `as_bytes` is false, and otherwise a body. Throws a setup_error.
void add_curl_form(const curl_arguments& given, curl_files& files, bool as_bytes, recorded_request& request);

}  // namespace cowrk::importers
