#include "wire/request_text.hpp"

#include <fmt/format.h>

namespace cowrk::wire {
namespace {

/// Returns the size of the chunked body that starts `text`, or zero. Appends its data to `decoded`, if given.
std::size_t measure_chunks(std::string_view text, std::string* decoded) {
  for (std::string_view rest = text; rest.find('\n') != std::string_view::npos;) {
    std::size_t size = 0;
    if (std::from_chars(rest.data(), rest.data() + rest.size(), size, 16).ec != std::errc{}) break;
    if (size == 0) {
      const std::size_t trailers = find_head_end(rest);
      return trailers == 0 ? 0 : text.size() - rest.size() + trailers;
    }
    take_until(rest, '\n');
    if (size >= rest.size()) break;
    if (decoded != nullptr) decoded->append(rest.substr(0, size));
    rest.remove_prefix(size);
    take_until(rest, '\n');
  }
  return 0;
}

}  // namespace

bool is_chunked(const field_list& fields) {
  const std::string* coding = find_field(fields, "transfer-encoding");
  return coding != nullptr && contains_ignoring_case(*coding, "chunked");
}

bool expects_body(std::string_view method) {
  return method == "POST" || method == "PUT" || method == "PATCH";
}

std::string format_open_head(const request_spec& request) {
  std::string head = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  for (const auto& [name, value] : request.fields) {
    if (!equals_ignoring_case(name, "content-length")) head += fmt::format("{}: {}\r\n", name, value);
  }
  return head;
}

void append_framed_body(std::string& out, std::string_view body, bool chunked) {
  if (!chunked) {
    const fmt::format_int length(body.size());
    out.append("Content-Length: ").append(length.data(), length.size()).append("\r\n\r\n").append(body);
    return;
  }
  out += "\r\n";
  if (!body.empty()) fmt::format_to(std::back_inserter(out), "{:x}\r\n{}\r\n", body.size(), body);
  out += "0\r\n\r\n";
}

std::string format_request(const request_spec& request) {
  std::string text = format_open_head(request);
  const bool chunked = is_chunked(request.fields);
  if (request.body || chunked || expects_body(request.method) ||
      find_field(request.fields, "content-length") != nullptr) {
    append_framed_body(text, request.body.value_or(""), chunked);
  } else {
    text += "\r\n";
  }
  return text;
}

std::string request_view::decoded_body() const {
  std::string decoded(chunked ? std::string_view() : body);
  if (chunked) measure_chunks(body, &decoded);
  return decoded;
}

result<request_view> view_request(std::string_view text) {
  request_view request;
  request.head = text.substr(0, find_head_end(text));
  std::string_view line = trim(text.substr(0, text.find('\n')));
  request.method = take_until(line, ' ');
  const std::size_t last_space = line.rfind(' ');
  if (!is_token(request.method) || last_space == std::string_view::npos || last_space == 0 ||
      !line.substr(last_space).starts_with(" HTTP/")) {
    return error("its first line is not METHOD TARGET HTTP/1.1");
  }
  if (request.head.empty()) return error("no blank line ends its headers");
  request.target = line.substr(0, last_space);

  std::optional<std::size_t> length = 0;
  for_each_field(request.head, [&](std::string_view name, std::string_view value) {
    if (equals_ignoring_case(name, "content-length")) length = parse_number<std::size_t>(value);
    if (equals_ignoring_case(name, "transfer-encoding"))
      request.chunked = contains_ignoring_case(value, "chunked");
  });
  text.remove_prefix(request.head.size());
  if (request.chunked) {
    length = measure_chunks(text, nullptr);
    if (length == 0U) return error("its chunked body is malformed or has no last chunk");
  }
  if (!length) return error("its Content-Length is not a number");
  if (*length > text.size()) return error("its body is shorter than its Content-Length");
  request.body = text.substr(0, *length);
  return request;
}

}  // namespace cowrk::wire
