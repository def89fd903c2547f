#pragma once

#include <cowrk/result.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "wire/fields.hpp"

// Requests travel through the engine as HTTP/1.1 text, whoever wrote them.
namespace cowrk::wire {

struct request_spec {
  std::string method = "GET";
  std::string target = "/";
  /// Host is among them.
  field_list fields;
  std::optional<std::string> body;
};

/// The request line and the fields, without Content-Length and without the blank line.
std::string format_open_head(const request_spec& request);

/// The whole request. Content-Length follows the body; if the fields say chunked, the body is one chunk.
std::string format_request(const request_spec& request);

/// Appends the fields that frame `body`, the blank line and the body.
void append_framed_body(std::string& out, std::string_view body, bool chunked);

bool is_chunked(const field_list& fields);
/// Whether servers expect this method to state a length even when it has no body.
bool expects_body(std::string_view method);

/// One request, as views into its text.
struct request_view {
  std::string_view method;
  std::string_view target;
  std::string_view head;
  /// As written: chunks are not decoded.
  std::string_view body;
  bool chunked = false;

  [[nodiscard]] std::size_t size() const { return head.size() + body.size(); }
  [[nodiscard]] std::string decoded_body() const;
};

/// Finds the request that starts `text`. It checks only what framing depends on, since scripts send
/// odd requests on purpose. The error's cause is a sentence.
result<request_view> view_request(std::string_view text);

}  // namespace cowrk::wire
