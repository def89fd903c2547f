#pragma once

#include <boost/json/value.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk::detail {

/// A parsed body that keeps each number as it was written, so that a long id or a price can be sent back.
/// A body that is not JSON has no values.
struct json_document {
  explicit json_document(std::string_view body);

  [[nodiscard]] const boost::json::value* find(std::string_view pointer) const;
  /// For values that `find` gave.
  [[nodiscard]] std::string text_of(const boost::json::value& value) const;
  [[nodiscard]] std::optional<double> number_of(const boost::json::value& value) const;

 private:
  /// A number in the tree is an index into `numbers_`: Boost.JSON's own conversion is not exact.
  std::optional<boost::json::value> root_;
  std::vector<std::string> numbers_;
};

}  // namespace cowrk::detail
