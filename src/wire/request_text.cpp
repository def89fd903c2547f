#include "wire/request_text.hpp"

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

std::string decode_chunks(std::string_view body) {
  std::string decoded;
  measure_chunks(body, &decoded);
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
    if (!request.traits.note(name, value)) length = parse_number<std::size_t>(value);
  });
  text.remove_prefix(request.head.size());
  if (request.traits.chunked) {
    length = measure_chunks(text, nullptr);
    if (length == 0U) return error("its chunked body is malformed or has no last chunk");
  }
  if (!length) return error("its Content-Length is not a number");
  if (*length > text.size()) return error("its body is shorter than its Content-Length");
  request.body = text.substr(0, *length);
  text.remove_prefix(*length);
  request.padding = text.substr(0, text.find_first_not_of("\r\n"));
  return request;
}

void add_request(request_batch& batch, const request_view& written, bool lasts) {
  request added = begin_request(batch, written.method);
  added.target_start = static_cast<std::uint32_t>(written.target.data() - written.head.data());
  added.target_end = added.target_start + static_cast<std::uint32_t>(written.target.size());
  added.fields_start = static_cast<std::uint32_t>(written.head.find('\n') + 1);
  added.head_end = static_cast<std::uint32_t>(written.head.size());
  added.closes = written.traits.closes;
  added.payload_is_chunked = written.traits.chunked;

  spliced_text& text = batch.text;
  added.payload_start = text.own.append(written.head).size();
  if (lasts) {
    text.share(written.body);
  } else {
    text.own += written.body;
  }
  added.payload_end = text.own.size();
  added.end = text.own.append(written.padding).size();
  added.last_splice = text.splice_count();
  batch.requests.push_back(added);
}

}  // namespace cowrk::wire
