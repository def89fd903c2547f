#pragma once

#include "text/json_document.hpp"
#include "wire/expectations.hpp"

// An Any of an unknown type is shown as {"@type": "...", "@opaque": ""}. Nothing is known of its fields, not
// even that one is absent.
namespace cowrk::wire {

inline constexpr std::string_view opaque_any_member = "@opaque";

/// `document` holds `json`.
inline bool leads_into_opaque_any(std::string_view json, const detail::json_document& document,
                                  std::string_view pointer) {
  if (json.find(opaque_any_member) == std::string_view::npos) return false;
  for (std::size_t end = pointer.find('/'); end != std::string_view::npos; end = pointer.find('/', end + 1)) {
    const auto holder = document.find(pointer.substr(0, end));
    if (!holder) return false;
    if (document.member(*holder, opaque_any_member)) return pointer.substr(end) != "/@type";
  }
  return false;
}

inline miss miss_in_opaque_any(const std::string& expectation) {
  return {error("wrong_json"),
          "expected " + expectation +
              ", but the type of that Any is not known; describe it with --proto or --protoset"};
}

}  // namespace cowrk::wire
