// A HAR file keeps a body as text or as a list of parameters, and seldom says what it has lost on the way.
// The recorded Content-Length tells which reading is the right one, and whether any is.

#include <boost/locale/encoding_utf.hpp>

#include "core/errors.hpp"
#include "importers/har_request.hpp"
#include "importers/mime_parts.hpp"
#include "wire/content_decoder.hpp"
#include "workloads/targets/body.hpp"
#include "workloads/targets/multipart.hpp"

namespace cowrk::importers {
namespace {

using optional_size = std::optional<std::size_t>;

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

/// Recorders write bytes that are not UTF-8 as one letter each. Nothing if `text` has other letters.
std::optional<std::string> as_latin1(const std::string& text) {
  std::string bytes;
  for (const char32_t letter : boost::locale::conv::utf_to_utf<char32_t>(text)) {
    if (letter > 0xff) return std::nullopt;
    bytes += static_cast<char>(letter);
  }
  return bytes;
}

std::string with_crlf(std::string_view text) {
  std::string lines;
  for (const char c : text) lines.append(c == '\n' && !lines.ends_with('\r') ? "\r" : "") += c;
  return lines;
}

/// Some recorders break it into lines.
std::optional<std::string> from_base64_lines(std::string text) {
  std::erase_if(text, [](char c) { return c == '\r' || c == '\n'; });
  return from_base64(text);
}

/// The bytes of `holder[key]`, if it says that they are in base64.
std::optional<std::string> declared_bytes(har_value holder, std::string_view key) {
  if (!equals_ignoring_case(holder["encoding"].text() + holder["_encoding"].text(), "base64"))
    return std::nullopt;
  std::optional<std::string> bytes = from_base64_lines(holder[key].text());
  if (!bytes) fail("its body is not valid base64");
  return bytes;
}

/// Without a size to check it by, only text can be trusted to have come through.
void require_plain_text(const std::string& text) {
  if (text.find(lost_bytes) != std::string::npos || (targets::is_binary(text) && !is_ascii(text)))
    fail("its binary body was recorded as text");
}

bool is_type_of_text(std::string_view type) {
  const auto has = [&](std::string_view part) { return contains_ignoring_case(type, part); };
  return type.empty() || has("text/") || has("json") || has("xml") || has("urlencoded") ||
         has("multipart/") || has("javascript") || has("graphql") || has("yaml") || has("charset=");
}

/// Also if it was cut short.
bool is_binary_in_base64(const std::string& text) {
  constexpr std::size_t enough = 16;
  const std::optional<std::string> bytes =
      from_base64_lines(text.substr(0, std::min(text.size() / 4 * 4, 4 * enough)));
  return text.size() >= enough && bytes && valid_utf8(*bytes) != *bytes;
}

bool is_in_coding(const std::string& coding, const std::string& bytes) {
  std::size_t allowance = SIZE_MAX;
  wire::whole_decoder decoder(coding, bytes);
  return !bytes.empty() && decoder.decode(allowance);
}

std::string parameter_of(std::string_view type, std::string_view name) {
  for (std::string_view value : split(type, ';')) {
    if (!equals_ignoring_case(trim(take_until(value, '=')), name)) continue;
    if (value.size() > 1 && value.starts_with('"') && value.ends_with('"'))
      value = value.substr(1, value.size() - 2);
    return std::string(value);
  }
  return {};
}

/// Chrome and Safari write a multipart body without the content of its files.
void require_whole_form(const std::string& text, const std::string& boundary) {
  const std::string lines = "\r\n" + text;
  std::string_view body = lines;
  const std::string delimiter = "\r\n--" + boundary;
  if (boundary.empty() || body.find(delimiter + "--") == std::string_view::npos)
    fail("its form was cut short");
  for (std::size_t end = 0; (end = body.find(delimiter)) != std::string_view::npos;
       body.remove_prefix(end + 2)) {
    const std::string_view part = body.substr(0, end);
    const std::size_t head_end = part.find("\r\n\r\n");
    const bool names_file = part.find("filename=") < head_end && part.find("filename=\"\"") >= head_end;
    if (names_file && (head_end == std::string_view::npos || head_end + 4 == part.size()))
      fail("the content of a file that it uploads was not recorded");
  }
}

class body_reader {
 public:
  body_reader(har_value sent, const har_recorder& recorder, recorded_request& request)
      : sent_(sent),
        // HTTP Toolkit keeps a binary body apart.
        posted_(sent["_content"]["text"].is_string() ? sent["_content"] : sent["postData"]),
        recorder_(recorder),
        request_(request),
        length_(parse_number<std::size_t>(trim(sent["headers"].value_named("content-length")))),
        type_(sent["headers"].value_named("content-type")) {
    const std::string listed = posted_["mimeType"].text();
    const auto has_boundary = [](const std::string& type) { return !parameter_of(type, "boundary").empty(); };
    if (type_.empty() || (!has_boundary(type_) && has_boundary(listed))) type_ = listed;
    // Where the size is that of the chunks, it says little.
    if (sent["headers"].value_named("transfer-encoding").empty())
      counted_ = parse_number<std::size_t>(sent["bodySize"].text());
    if (counted_ == 0) counted_.reset();
  }

  std::string read() {
    // After a redirect, a browser lists the form again with the GET that followed it.
    if (length_ == 0 ||
        (!length_ && recorder_.is_browser && (request_.method == "GET" || request_.method == "HEAD")))
      return {};
    std::string coding = to_lower(sent_["headers"].value_named("content-encoding"));
    std::erase(coding, ' ');
    const std::string text = without_own_head(posted_["text"].text());
    if (text.empty() && posted_["params"].items().empty()) {
      require_no_body();
      return {};
    }
    if (coding.empty() || coding == "identity") {
      request_.body = plain_body(text);
    } else if (std::optional<std::string> packed = packed_body(text, coding)) {
      request_.body = std::move(packed);
    } else {
      // The sizes are mostly those of the packed body.
      const std::size_t size = std::max(length_.value_or(0), counted_.value_or(0));
      length_ = counted_ = std::nullopt;
      request_.body = plain_body(text);
      require_whole_unpacked(*request_.body, size);
      replace_field("Content-Encoding", "");
      note_ = "its body was recorded unpacked, so it is sent without its Content-Encoding";
    }
    if (type_ != sent_["headers"].value_named("content-type")) replace_field("Content-Type", type_);
    return note_;
  }

 private:
  void replace_field(std::string_view name, const std::string& value) {
    std::erase_if(request_.fields,
                  [&](const auto& field) { return equals_ignoring_case(field.first, name); });
    if (!value.empty()) request_.fields.emplace_back(name, value);
  }

  /// Firefox may write the body's own headers above it.
  std::string without_own_head(const std::string& text) {
    if (!text.starts_with("Content-Type:") || (length_ ? text.size() == length_ : !recorder_.is_firefox))
      return text;
    const std::size_t end = wire::find_head_end(text);
    for (std::string_view line : split(std::string_view(text).substr(0, end), '\n')) {
      if (!length_ && equals_ignoring_case(take_until(line, ':'), "content-length"))
        length_ = parse_number<std::size_t>(trim(take_until(line, '\r')));
    }
    if (counted_ == text.size()) counted_.reset();
    return text.substr(end);
  }

  /// No coding adds much to a body's size, and JSON ends with a bracket if it starts with one.
  void require_whole_unpacked(std::string_view body, std::size_t packed_size) const {
    constexpr std::size_t most_added = 64;
    const bool is_open = contains_ignoring_case(type_, "json") && body.find_first_of("{[") == 0 &&
                         body.find_last_of("]}") != body.find_last_not_of(" \t\r\n");
    if (is_open || packed_size > body.size() + body.size() / 100 + most_added)
      fail("its unpacked body was cut short");
  }

  void require_no_body() const {
    const bool may_have_one =
        request_.method == "POST" || request_.method == "PUT" || request_.method == "PATCH";
    const bool is_promised =
        !sent_["headers"].value_named("transfer-encoding").empty() ||
        !sent_["headers"].value_named("content-encoding").empty() || targets::is_multipart(type_) ||
        (!type_.empty() && (!posted_["text"].is_string() || recorder_.is_browser || !is_type_of_text(type_)));
    if (length_ || counted_ || sent_["_requestBodyStatus"].at || (may_have_one && is_promised))
      fail("its body was not recorded");
  }

  /// Nothing if the recorder has undone the coding.
  [[nodiscard]] std::optional<std::string> packed_body(const std::string& text, const std::string& coding) {
    const std::optional<std::string> declared = declared_bytes(posted_, "text");
    for (const std::optional<std::string>& bytes : {declared, as_latin1(text), from_base64_lines(text)}) {
      if (bytes && bytes->size() == length_.value_or(bytes->size()) && is_in_coding(coding, *bytes))
        return bytes;
    }
    const std::string& seen = declared ? *declared : text;
    // Any other coding, such as aes128gcm, is one that recorders leave alone.
    if (!equals_any_ignoring_case(coding, {"gzip", "x-gzip", "deflate", "br", "zstd"}))
      return plain_body(text);
    if (seen.starts_with('\x1f') || text.starts_with("H4sI") || (!declared && is_binary_in_base64(text)) ||
        (targets::is_binary(seen) && coding != "gzip"))
      fail("its packed body was cut short or damaged");
    return std::nullopt;
  }

  [[nodiscard]] std::string plain_body(const std::string& text) {
    const optional_size size = length_ ? length_ : counted_;
    if (text.empty()) return targets::is_multipart(type_) ? form_of_parts(size) : form_of_pairs(size);
    std::optional<std::string> bytes = declared_bytes(posted_, "text");
    if (bytes && (length_ ? bytes->size() != *length_ : counted_ > text.size())) refuse_size(bytes->size());
    if (!bytes) bytes = length_ ? text_of_length(text) : text_without_length(text);
    if (!length_ && targets::is_multipart(type_)) require_whole_form(*bytes, parameter_of(type_, "boundary"));
    return *bytes;
  }

  [[noreturn]] void refuse_size(std::size_t recorded) const {
    fail("its body had {} bytes, and what was recorded has {}", length_.value_or(counted_.value_or(0)),
         recorded);
  }

  [[nodiscard]] std::string text_of_length(const std::string& text) const {
    if (text.find(lost_bytes) != std::string::npos && (text.size() != length_ || targets::is_binary(text)))
      require_plain_text(text);
    std::vector<std::optional<std::string>> readings{text, as_latin1(text), from_base64_lines(text)};
    if (targets::is_multipart(type_)) readings.emplace_back(with_crlf(text));
    for (const std::optional<std::string>& bytes : readings) {
      if (bytes && bytes->size() == length_) return *bytes;
    }
    if (targets::is_multipart(type_)) require_whole_form(text, parameter_of(type_, "boundary"));
    // A proxy may have decoded the text of a form.
    if (!recorder_.is_browser && contains_ignoring_case(type_, "x-www-form-urlencoded") &&
        !posted_["params"].items().empty())
      return form_of_pairs(length_);
    refuse_size(text.size());
  }

  /// bodySize is often only the recorder's count of that text, in bytes or in letters.
  [[nodiscard]] std::string text_without_length(const std::string& text) const {
    if (!is_ascii(text) && !is_type_of_text(type_) && counted_ != text.size()) {
      const std::optional<std::string> letters = as_latin1(text);
      if (letters && letters->size() == counted_) return *letters;
      if (letters) fail("its binary body was recorded as text");
    }
    require_plain_text(text);
    if (counted_ != text.size() && counted_ > boost::locale::conv::utf_to_utf<char16_t>(text).size())
      refuse_size(text.size());
    require_same_charset(text);
    const std::optional<std::string> bytes = from_base64_lines(text);
    if (bytes && bytes->size() == counted_) return *bytes;
    if (!is_type_of_text(type_) && counted_ != text.size() && is_binary_in_base64(text))
      fail("the file does not show whether its body was sent in base64, or only recorded so");
    return text;
  }

  void require_same_charset(std::string_view text) const {
    const std::string charset = parameter_of(type_, "charset");
    if (!is_ascii(text) && !charset.empty() && !equals_any_ignoring_case(charset, {"utf-8", "utf8"}))
      fail("its body was recorded in another encoding than {}", quote(charset));
  }

  [[nodiscard]] std::string form_of_pairs(optional_size size) const {
    if (!size && !type_.empty() && !contains_ignoring_case(type_, "x-www-form-urlencoded"))
      fail("its body was recorded only as parameters, and is no form");
    for (const har_value& parameter : posted_["params"].items()) {
      if (!parameter["fileName"].text().empty()) fail("it uploads a file, and its type is not multipart");
      require_same_charset(parameter["name"].text() + parameter["value"].text());
    }
    return join_parameters(posted_["params"].pairs(), recorder_, size);
  }

  static mime_part part_of(har_value parameter) {
    mime_part part{.name = parameter["name"].text(), .type = parameter["contentType"].text()};
    const std::string filename = parameter["fileName"].text();
    // A form's field in which no file was chosen has an empty file name.
    if (!filename.empty() || (parameter["fileName"].is_string() && part.type == "application/octet-stream"))
      part.filename = filename;
    const std::optional<std::string> bytes = declared_bytes(parameter, "value");
    part.content = bytes ? *bytes : parameter["value"].text();
    if (!bytes) require_plain_text(part.content);
    return part;
  }

  [[nodiscard]] std::string form_of_parts(optional_size size) {
    std::vector<mime_part> parts;
    bool lacks_file = false;
    for (const har_value& parameter : posted_["params"].items()) {
      const mime_part& part = parts.emplace_back(part_of(parameter));
      // An API client may give the file's path for its content.
      const std::string filename = part.filename.value_or("");
      lacks_file = lacks_file || part.content == "(binary)" ||
                   (!filename.empty() && (part.content.empty() || part.content == filename)) ||
                   (!part.filename && !part.type.empty() && !parameter["value"].at);
    }
    std::string boundary = parameter_of(type_, "boundary");
    const auto holds_boundary = [&](const mime_part& part) {
      return ("\n" + part.content).find("\n--" + boundary) != std::string::npos;
    };
    if (boundary.empty() || std::ranges::any_of(parts, holds_boundary))
      type_ = targets::with_boundary(type_, boundary = boundary_between(parts));
    std::string body = write_parts(parts, "multipart/form-data", boundary);
    if (body.size() == size) return body;
    if (lacks_file) fail("the content of a file that it uploads was not recorded");
    if (!size) return body;
    // Some clients leave the last line break out. Others give each part its length, which no recorder keeps.
    if (body.size() - 2 == size) return body.substr(0, *size);
    for (mime_part& part : parts)
      part.headers.push_back(fmt::format("Content-Length: {}", part.content.size()));
    std::string with_lengths = write_parts(parts, "multipart/form-data", boundary);
    if (with_lengths.size() != size) refuse_size(body.size());
    return with_lengths;
  }

  har_value sent_;
  har_value posted_;
  const har_recorder& recorder_;
  recorded_request& request_;
  /// By the Content-Length header, and by the recorder's own count.
  optional_size length_;
  optional_size counted_;
  std::string type_;
  std::string note_;
};

}  // namespace

void add_har_response(har_value response, recorded_request& request) {
  for (const auto& [name, lines] : response["headers"].pairs()) {
    // Chrome writes a repeated header as lines.
    for (const std::string_view value : split(lines, '\n')) request.response_fields.emplace_back(name, value);
  }
  const har_value content = response["content"];
  request.response_type = content["mimeType"].text() + ' ' + response["headers"].value_named("content-type");
  if (!is_type_of_text(trim(request.response_type))) return;
  const bool is_encoded = equals_ignoring_case(content["encoding"].text(), "base64");
  request.response_body =
      is_encoded ? from_base64_lines(content["text"].text()).value_or("") : content["text"].text();
}

std::string add_har_body(har_value sent, const har_recorder& recorder, recorded_request& request) {
  return body_reader(sent, recorder, request).read();
}

}  // namespace cowrk::importers
