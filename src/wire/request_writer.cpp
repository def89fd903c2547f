#include "wire/request_writer.hpp"

#include <fmt/format.h>

namespace cowrk::wire {

bool field_traits::note(std::string_view name, std::string_view value) {
  if (equals_ignoring_case(name, "transfer-encoding")) {
    chunked = chunked || contains_ignoring_case(value, "chunked");
  } else if (equals_ignoring_case(name, "connection")) {
    closes = closes || contains_ignoring_case(value, "close");
  } else if (equals_ignoring_case(name, "content-length")) {
    states_length = true;
    return false;
  }
  return true;
}

field_lines::field_lines(const field_list& fields) {
  for (const auto& [name, value] : fields) {
    if (traits.note(name, value)) text.append(name).append(": ").append(value).append("\r\n");
  }
}

request begin_request(const request_batch& batch, std::string_view method) {
  const bool is_head = method == "HEAD";
  return {.start = batch.text.own.size(),
          .first_splice = batch.text.splice_count(),
          .is_head = is_head,
          .idempotent = method == "GET" || is_head || method == "PUT" || method == "DELETE" ||
                        method == "OPTIONS" || method == "TRACE"};
}

request_writer::request_writer(request_batch& batch, std::string_view method, std::uint16_t step)
    : batch_(batch),
      request_(begin_request(batch, method)),
      expects_body_(method == "POST" || method == "PUT" || method == "PATCH") {
  request_.step = step;
  text().append(method) += ' ';
  request_.target_start = written();
}

void request_writer::end_target(std::string_view rest) {
  text() += rest;
  request_.target_end = written();
  text() += " HTTP/1.1\r\n";
  request_.fields_start = written();
}

void request_writer::add_field(std::string_view name, std::string_view value) {
  if (traits_.note(name, value)) text().append(name).append(": ").append(value).append("\r\n");
}

void request_writer::finish() {
  if (traits_.chunked || traits_.states_length || expects_body_) {
    finish(std::string_view());
    return;
  }
  text() += "\r\n";
  request_.head_end = written();
  request_.payload_start = request_.payload_end = text().size();
  add_to_batch();
}

void request_writer::finish(std::string_view body) {
  begin_body(body.size());
  batch_.text.share(body);
  end_body(body.size());
}

void request_writer::finish(const spliced_text& body) {
  const std::size_t size = body.size();
  begin_body(size);
  batch_.text.append(body);
  end_body(size);
}

void request_writer::begin_body(std::size_t size) {
  if (!traits_.chunked) {
    const fmt::format_int length(size);
    text().append("Content-Length: ").append(length.data(), length.size()).append("\r\n");
  }
  text() += "\r\n";
  request_.head_end = written();
  // The whole body is one chunk.
  if (traits_.chunked && size > 0) fmt::format_to(std::back_inserter(text()), "{:x}\r\n", size);
  request_.payload_start = text().size();
}

void request_writer::end_body(std::size_t size) {
  request_.payload_end = text().size();
  if (traits_.chunked) text() += size > 0 ? "\r\n0\r\n\r\n" : "0\r\n\r\n";
  add_to_batch();
}

void request_writer::add_to_batch() {
  request_.end = text().size();
  request_.last_splice = batch_.text.splice_count();
  request_.closes = traits_.closes;
  batch_.requests.push_back(request_);
}

void add_message(request_batch& batch, std::string_view message) {
  spliced_text text;
  text.copy_limit = batch.text.copy_limit;
  text.share(message);
  add_message(batch, text);
}

void add_message(request_batch& batch, const spliced_text& message) {
  request& added = batch.requests.emplace_back();
  added.start = added.payload_start = batch.text.own.size();
  added.first_splice = batch.text.splice_count();
  batch.text.append(message);
  added.end = added.payload_end = batch.text.own.size();
  added.last_splice = batch.text.splice_count();
}

void append_in_absolute_form(spliced_text& out, const request_batch& batch, std::size_t first,
                             std::size_t last, std::string_view origin, std::string_view extra_fields) {
  for (std::size_t i = first; i < last; ++i) {
    const request& each = batch.requests[i];
    out.own += batch.part(each, 0, each.target_start);
    if (batch.target(each).starts_with('/')) out.own += origin;
    out.own.append(batch.part(each, each.target_start, each.fields_start)).append(extra_fields);
    spliced_text::reader rest(batch.text, each.start + each.fields_start, each.end, each.first_splice,
                              each.last_splice);
    while (!rest.done()) out.share(rest.next());
  }
}

}  // namespace cowrk::wire
