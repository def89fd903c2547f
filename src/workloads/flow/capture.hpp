#pragma once

#include "text/text_template.hpp"
#include "workloads/flow/definition.hpp"
#include "workloads/flow/pattern.hpp"

namespace cowrk::flows {

/// Takes one value from a response.
class capture {
 public:
  using source = capture_definition::source;
  using coding = capture_definition::coding;

  /// Throws a setup_error for a malformed pointer, name or expression.
  explicit capture(capture_definition written);

  [[nodiscard]] const capture_definition& written() const noexcept { return written_; }
  /// Such as: json "/id"
  [[nodiscard]] std::string describe() const;

  /// Gives false, and leaves `into` alone, if the value is not there, null or empty. A cookie is looked for
  /// only in the head. Throws a setup_error for a page that is past the limits of the HTML parser.
  bool find(std::string_view head, std::string_view body, own_value& into) const;
  /// The same, in the text that its source has given.
  bool take(std::string_view text, own_value& into) const;

  /// Where it is among a user's values.
  std::size_t slot = 0;

 private:
  bool find_in_json(std::string_view body, own_value& into) const;

  capture_definition written_;
  std::shared_ptr<const pattern> pattern_;
};

}  // namespace cowrk::flows
