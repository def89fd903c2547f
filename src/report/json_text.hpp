#pragma once

#include <boost/json/value.hpp>

#include <cmath>
#include <string>

namespace cowrk::report {

/// Indented JSON with plain decimal numbers. "<" is escaped, so the text is safe inside an HTML script
/// element.
std::string format_json(const boost::json::value& document);

/// A JSON string of any bytes: those that are not UTF-8 are replaced.
boost::json::value json_string(std::string_view text);

/// To whole multiples of one over `unit`.
inline double rounded(double value, double unit) { return std::round(value * unit) / unit; }

template <class Range, class Convert>
boost::json::array array_of(const Range& items, Convert convert) {
  boost::json::array array;
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace cowrk::report
