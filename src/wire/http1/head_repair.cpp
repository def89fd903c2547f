#include "wire/http1/head_repair.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "text/strings.hpp"
#include "wire/fields.hpp"

namespace cowrk::wire {
namespace {

std::string repaired_status_line(std::string_view line) {
  line.remove_prefix(std::min(line.size(), std::string_view("HTTP/").size()));
  std::string_view version = take_until(line, ' ');
  if (version == "2.0" || version == "2") version = "1.1";
  line = trim(line);
  const std::string_view status = line.substr(0, line.find_first_not_of("0123456789"));
  std::string reason(trim(line.substr(status.size())));
  std::replace_if(reason.begin(), reason.end(), is_control, ' ');
  return fmt::format("HTTP/{} {} {}\r\n", version, status, reason);
}

/// One field a line, each ended by LF alone.
std::string unfolded(std::string_view lines) {
  std::string fields;
  while (!lines.empty()) {
    const std::string_view line = take_until(lines, '\n');
    if (trim(line).empty()) continue;
    if (!fields.empty() && (line.starts_with(' ') || line.starts_with('\t'))) fields.back() = ' ';
    fields.append(trim(line)) += '\n';
  }
  std::replace(fields.begin(), fields.end(), '\r', ' ');
  return fields;
}

/// What the fields say about where the body ends.
struct body_fields {
  void note(std::string_view name, std::string_view value) {
    if (equals_ignoring_case(name, "content-length")) {
      for (const std::string_view item : split(value, ',')) note_length(item);
    } else if (equals_ignoring_case(name, "transfer-encoding")) {
      for (const std::string_view coding : split(value, ',')) {
        if (!coding.empty() && !equals_ignoring_case(coding, "identity"))
          chunked = equals_ignoring_case(coding, "chunked");
      }
    }
  }

  void note_length(std::string_view text) {
    const auto stated = parse_number<std::uint64_t>(text.substr(text.starts_with('+') ? 1 : 0));
    length_is_bad = length_is_bad || !stated || (length && length != stated);
    length = stated;
  }

  [[nodiscard]] std::string lines() const {
    std::string text = chunked ? "Transfer-Encoding: chunked\r\n" : "";
    if (length_is_bad) return text + "Content-Length: ?\r\n";
    return length ? fmt::format("{}Content-Length: {}\r\n", text, *length) : text;
  }

  std::optional<std::uint64_t> length;
  bool length_is_bad = false;
  bool chunked = false;
};

}  // namespace

result<std::string> repaired_head(std::string_view head) {
  std::string whole = repaired_status_line(take_until(head, '\n'));
  const std::string fields = unfolded(head);
  // Some clients heed "Content-Length : 5", and some do not.
  body_fields strict;
  body_fields lenient;
  for (std::string_view rest = fields; !rest.empty();) {
    std::string_view value = take_until(rest, '\n');
    if (value.find(':') == std::string_view::npos) return error("malformed_bad_field");
    if (value.find('\0') != std::string_view::npos) return error("malformed_bad_value");
    const std::string_view name = take_until(value, ':');
    strict.note(name, value);
    lenient.note(trim(name), value);
    whole.append(trim(name)).append(":").append(value).append("\r\n");
  }
  if (strict.lines() != lenient.lines()) return error("malformed_bad_field");
  return whole + "\r\n";
}

std::string framing_head(std::string_view repaired, bool head_request) {
  std::string head(repaired.substr(0, repaired.find('\n') + 1));
  body_fields body;
  for_each_field(repaired, [&](std::string_view name, std::string_view value) {
    body.note(name, value);
    if (!equals_any_ignoring_case(name, {"connection", "proxy-connection"})) return;
    if (contains_ignoring_case(value, "close")) {
      head += "Connection: close\r\n";
    } else if (contains_ignoring_case(value, "keep-alive")) {
      head += "Connection: keep-alive\r\n";
    }
  });
  const std::string_view status = repaired.substr(repaired.find(' ') + 1, 3);
  if (head_request || status.starts_with('1') || status == "304") return head + "\r\n";
  // That a 204 announces a body at all is what counts.
  if (status == "204" && (body.chunked || body.length_is_bad)) body = {.chunked = true};
  return head + body.lines() + "\r\n";
}

}  // namespace cowrk::wire
