#pragma once

#include <cowrk/result.hpp>

#include <string>
#include <string_view>

#include "wire/request_writer.hpp"

// Requests that a script has written as text.
namespace cowrk::wire {

/// One request, as views into its text.
struct request_view {
  std::string_view method;
  std::string_view target;
  std::string_view head;
  /// As written: chunks are not decoded.
  std::string_view body;
  /// Line breaks that follow it, and are sent with it.
  std::string_view padding;
  field_traits traits;

  [[nodiscard]] std::size_t size() const { return head.size() + body.size() + padding.size(); }
};

/// Finds the request that starts `text`. It checks only what framing depends on, since scripts send
/// odd requests on purpose. The error's cause is a sentence.
result<request_view> view_request(std::string_view text);

/// Adds the request as it was written. With `lasts`, its text outlives the batch, so a large body is shared.
void add_request(request_batch& batch, const request_view& written, bool lasts);

/// The data in a chunked body that `view_request` has accepted.
std::string decode_chunks(std::string_view body);

}  // namespace cowrk::wire
