#pragma once

#include "wire/fields.hpp"
#include "wire/request_batch.hpp"

namespace cowrk::wire {

/// What a request's fields say about its framing and its connection.
struct field_traits {
  bool chunked = false;
  bool states_length = false;
  bool closes = false;

  /// Returns false for Content-Length, which only the writer may put into a request.
  bool note(std::string_view name, std::string_view value);
};

/// Fields that are formatted once, for many requests.
struct field_lines {
  field_lines() = default;
  explicit field_lines(const field_list& fields);

  std::string text;
  field_traits traits;
};

/// Adds one request to a batch. Give it the target, then the fields, then call one `finish`.
class request_writer {
 public:
  request_writer(request_batch& batch, std::string_view method, std::uint16_t step = UINT16_MAX);

  /// The batch's text, for rendering a target or whole field lines in place.
  [[nodiscard]] std::string& text() const noexcept { return batch_.text.own; }

  /// Ends the request line, after appending `rest` to its target.
  void end_target(std::string_view rest = {});

  void add_field(std::string_view name, std::string_view value);
  /// Takes note of the field lines that were appended to `text()`.
  void note_fields(const field_traits& traits) noexcept { traits_ = traits; }

  /// Without a body. A length of zero is stated if the method or a field calls for one.
  void finish();
  /// `body` is shared if it is large, so it must outlive the request.
  void finish(std::string_view body);
  void finish(const spliced_text& body);

 private:
  void begin_body(std::size_t size);
  void end_body(std::size_t size);
  void add_to_batch();
  [[nodiscard]] std::uint32_t written() const noexcept {
    return static_cast<std::uint32_t>(text().size() - request_.start);
  }

  request_batch& batch_;
  request request_;
  field_traits traits_;
  bool expects_body_;
};

/// Adds a message that has no head, as for an echo server. It is shared if it is large.
void add_message(request_batch& batch, std::string_view message);
void add_message(request_batch& batch, const spliced_text& message);

/// Appends the requests from `first` up to `last` as a forward proxy needs them: with `origin` before each
/// path, and with `extra_fields`. Bodies are shared with the batch.
void append_in_absolute_form(spliced_text& out, const request_batch& batch, std::size_t first,
                             std::size_t last, std::string_view origin, std::string_view extra_fields);

/// A request with no text yet, that starts at the end of `batch`'s.
request begin_request(const request_batch& batch, std::string_view method);

}  // namespace cowrk::wire
