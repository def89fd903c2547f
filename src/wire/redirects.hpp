#pragma once

#include "wire/fields.hpp"

// What a client does with a redirect, as browsers and curl do it.
namespace cowrk::wire {

/// Whether a client that follows redirects follows this one.
constexpr bool is_redirect(unsigned status) {
  return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

/// How many of those --follow-redirects follows from one request.
inline constexpr unsigned most_redirects = 10;

/// Empty if there is none.
inline std::string_view location_in(std::string_view head) {
  std::string_view location;
  for_each_value(head, "location",
                 [&](std::string_view value) { location = location.empty() ? value : location; });
  return location;
}

/// Whether the next request is a GET without a body.
constexpr bool becomes_get(unsigned status, std::string_view method) {
  return (status == 303 && method != "HEAD") || (status < 303 && method == "POST");
}

inline bool carries_login(std::string_view name) {
  return equals_any_ignoring_case(name, {"authorization", "cookie"});
}

/// Such a header is meant for one origin, and must not go to another.
inline bool is_bound_to_origin(std::string_view name) {
  return carries_login(name) || equals_ignoring_case(name, "host");
}

/// Such a header goes when the body does.
inline bool describes_body(std::string_view name) {
  return equals_any_ignoring_case(name, {"content-type", "content-length", "content-encoding",
                                         "content-language", "content-location", "transfer-encoding"});
}

}  // namespace cowrk::wire
