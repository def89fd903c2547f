#pragma once

#include <boost/json/value.hpp>

#include <string>

namespace cowrk::report {

/// Indented JSON with plain decimal numbers. "<" is escaped, so the text is safe inside an HTML script
/// element.
std::string format_json(const boost::json::value& document);

/// A JSON string of any bytes: those that are not UTF-8 are replaced.
boost::json::value json_string(std::string_view text);

}  // namespace cowrk::report
