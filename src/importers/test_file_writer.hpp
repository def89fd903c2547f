#pragma once

#include <string>
#include <string_view>

#include "importers/importers.hpp"

// Writes a test file in parts: for a flow, or for a log that is too large to become a `recording`.
namespace cowrk::importers {

/// The last three texts may be empty.
struct logged_target {
  std::string_view method;
  std::string_view url;
  std::string_view host;
  std::string_view referer;
  std::string_view agent;
  unsigned status = 0;
  double at = 0;
};

/// `url` is empty if it is not known.
std::string start_of_test_file(std::string_view url, bool has_times);
/// `headers` and `text` are templates. Without `text`, the request's body is written as bytes.
void append_headers_and_body(std::string& out, const recorded_request& request,
                             std::vector<std::string> headers, const std::optional<std::string>& text);
void append_logged_target(std::string& out, const logged_target& target);

}  // namespace cowrk::importers
