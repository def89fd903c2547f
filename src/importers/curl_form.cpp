#include "importers/curl_form.hpp"

#include <filesystem>
#include <utility>

#include "core/errors.hpp"
#include "importers/mime_parts.hpp"
#include "importers/shell_output.hpp"
#include "text/decoding.hpp"
#include "workloads/targets/body.hpp"
#include "workloads/targets/multipart.hpp"

namespace cowrk::importers {
namespace {

constexpr std::size_t deepest_form = 8;

struct curl_part : mime_part {
  /// The file that holds its content, while that has not been read.
  std::string path;
  std::string encoder;
  /// Only a part that is itself multipart has these.
  std::optional<std::vector<curl_part>> inner;
};

void skip_blanks(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
}

std::string_view take_before(std::string_view& rest, std::string_view ends) {
  const std::string_view piece = rest.substr(0, rest.find_first_of(ends));
  rest.remove_prefix(piece.size());
  return piece;
}

/// What is in quotes, or else what precedes one of `ends`, without blanks around it.
std::string take_form_word(std::string_view& rest, std::string_view ends) {
  skip_blanks(rest);
  std::string unquoted;
  for (std::size_t at = 1; rest.starts_with('"') && at < rest.size(); ++at) {
    if (rest[at] == '"') {
      rest.remove_prefix(at + 1);
      take_before(rest, ends);
      return unquoted;
    }
    const bool escapes = rest.substr(at).starts_with("\\\"") || rest.substr(at).starts_with("\\\\");
    unquoted += rest[escapes ? ++at : at];
  }
  const std::string_view word = take_before(rest, ends);
  return std::string(word.substr(0, word.find_last_not_of(" \t") + 1));
}

bool take_key(std::string_view& rest, std::string_view key) {
  const bool is_there = equals_ignoring_case(rest.substr(0, key.size()), key);
  if (is_there) rest.remove_prefix(key.size());
  return is_there;
}

/// A test file's form has no quotes that hold every sign, so a placeholder stands for those that have a
/// meaning.
std::string literal_value(std::string_view value) {
  std::string text;
  for (const char c : value) {
    const bool has_meaning = c == ';' || c == '{' || (text.empty() && (c == '@' || c == '<' || c == '"'));
    text += has_meaning ? fmt::format(R"({{{{"{}"}}}})", c) : std::string(1, c);
  }
  return text;
}

/// The part as a test file's form takes it. Nothing if that would send something else.
std::optional<std::string> as_form_entry(const curl_part& part) {
  const std::string filename = part.filename.value_or("");
  if (!part.name || part.inner || !part.headers.empty() || !part.encoder.empty() ||
      part.filename.has_value() == filename.empty() || targets::is_binary(part.content) ||
      has_variable(part.content) ||
      (*part.name + part.path + filename + part.type).find_first_of("{\"") != std::string::npos)
    return std::nullopt;
  const std::string value = part.path.empty() ? literal_value(part.content) : part.path;
  const std::string_view sign = part.filename ? "@" : "<";
  std::string entry = fmt::format("{}={}{}", *part.name, part.path.empty() ? "" : sign, value);
  if (targets::form_part(entry).filename != filename) entry += ";filename=" + filename;
  if (targets::form_part(entry).type != part.type) entry += ";type=" + part.type;
  const targets::form_part read_back(entry);
  const bool is_same =
      read_back.value == value && read_back.filename == filename && read_back.type == part.type;
  return is_same && valid_utf8(entry) == entry ? std::optional(entry) : std::nullopt;
}

std::string in_base64_lines(std::string_view bytes) {
  constexpr std::size_t bytes_a_line = 57;
  std::string lines;
  for (std::size_t at = 0; at < bytes.size(); at += bytes_a_line)
    lines.append(at > 0 ? "\r\n" : "").append(to_base64(bytes.substr(at, bytes_a_line)));
  return lines;
}

/// Gives the body, and adds the boundary to `type`.
std::string form_bytes(std::vector<curl_part>& parts, std::string& type) {
  std::vector<mime_part> whole;
  for (curl_part& part : parts) {
    if (part.inner) part.content = form_bytes(*part.inner, part.type);
    if (!part.path.empty()) part.content = read_regular_file(part.path);
    if (has_variable(part.content))
      fail("a shell would expand a $ in a part of a form here; write the value itself");
    if (part.encoder == "base64") part.content = in_base64_lines(part.content);
    if (!part.encoder.empty())
      part.headers.insert(part.headers.begin(), "Content-Transfer-Encoding: " + part.encoder);
    whole.push_back(std::move(static_cast<mime_part&>(part)));
  }
  const std::string boundary = boundary_between(whole);
  type = targets::with_boundary(type, boundary);
  return write_parts(whole, type, boundary);
}

class form_reader {
 public:
  explicit form_reader(curl_files& files) : files_(files) {}

  void add(std::string_view text, bool is_literal) {
    if (text.find('=') == std::string_view::npos)
      fail("a part of a form is written NAME=VALUE or NAME=@FILE");
    const std::string_view name = take_until(text, '=');
    if (!is_literal && name.empty() && text == ")") {
      if (open_.size() == 1) fail("-F '=)' ends a multipart that has not begun");
      close_multipart();
      return;
    }
    const bool opens = !is_literal && text.starts_with('(');
    curl_part part;
    if (is_literal) {
      part.content = text;
    } else {
      part = text.starts_with('@') ? read_uploads(text) : read_value(text);
    }
    if (!name.empty()) part.name = name;
    if (opens && part.type.empty()) part.type = "multipart/mixed";
    open_.back().push_back(std::move(part));
    if (opens) open_.emplace_back();
    if (open_.size() > deepest_form) fail("the parts of a form are nested too deeply");
  }

  /// Of the files that the parts hold.
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

  std::vector<curl_part> finish() {
    while (open_.size() > 1) close_multipart();
    return std::move(open_.front());
  }

 private:
  void close_multipart() {
    open_[open_.size() - 2].back().inner = std::move(open_.back());
    open_.pop_back();
  }

  /// Several, between commas, become one part of their own.
  curl_part read_uploads(std::string_view rest) {
    std::vector<curl_part> uploads;
    while (!rest.empty()) {
      rest.remove_prefix(1);
      curl_part& part = uploads.emplace_back(take_part(rest, ";,"));
      if (!part.filename) part.filename = std::filesystem::path(part.content).filename().string();
      const bool is_input = part.content == "-";
      if (part.type.empty()) part.type = targets::type_of_file(*part.filename);
      if (part.type.empty()) part.type = targets::type_of_file(part.content);
      if (part.type.empty() && !is_input) part.type = "application/octet-stream";
      locate_content(part);
    }
    if (uploads.size() == 1) return std::move(uploads.front());
    curl_part group;
    group.type = "multipart/mixed";
    group.inner = std::move(uploads);
    return group;
  }

  curl_part read_value(std::string_view rest) {
    const bool is_file = take_key(rest, "<");
    curl_part part = take_part(rest, ";");
    if (is_file) part.filename.reset();
    if (part.type.empty()) {
      part.type = targets::type_of_file(is_file ? part.content : part.filename.value_or(""));
      if (is_file && part.type == "text/plain") part.type.clear();
    }
    if (is_file) locate_content(part);
    return part;
  }

  void locate_content(curl_part& part) {
    shell_input place = files_.locate(std::exchange(part.content, ""));
    if (place.from == input_kind::file) {
      part.path = path_for_test(place.value);
      paths_.push_back(std::move(place.value));
    } else {
      part.content = std::move(place.value);
    }
  }

  /// A word, which becomes the content, and the settings that follow it.
  curl_part take_part(std::string_view& rest, std::string_view ends) {
    curl_part part;
    part.content = take_form_word(rest, ends);
    for (bool is_in_type = false; rest.starts_with(';');) {
      const std::string_view whole = rest;
      rest.remove_prefix(1);
      skip_blanks(rest);
      const bool was_in_type = std::exchange(is_in_type, false);
      if (take_key(rest, "filename=")) {
        part.filename = take_form_word(rest, ends);
      } else if (take_key(rest, "headers=")) {
        add_headers(part, rest, ends);
      } else if (take_key(rest, "encoder=")) {
        part.encoder = to_lower(take_form_word(rest, ends));
        if (!equals_any_ignoring_case(part.encoder, {"binary", "8bit", "7bit", "base64"}))
          fail("a form's encoder {} cannot be imported; encode the part beforehand", quote(part.encoder));
      } else if (was_in_type) {
        take_before(rest, ends);
        part.type += trim(whole.substr(0, whole.size() - rest.size()));
        is_in_type = true;
      } else if (take_key(rest, "type=")) {
        part.type = trim(take_before(rest, ends));
        is_in_type = true;
      } else {
        // curl skips what it does not know.
        take_form_word(rest, ends);
      }
    }
    return part;
  }

  void add_headers(curl_part& part, std::string_view& rest, std::string_view ends) {
    const bool is_file = take_key(rest, "@") || take_key(rest, "<");
    const std::string word = take_form_word(rest, ends);
    const std::string text = is_file ? decode_text(files_.read(word), word) : word;
    for (std::string_view lines = text; !lines.empty();) {
      const std::string_view line = take_line(lines);
      std::string_view type = line;
      if (trim(line).empty() || line.starts_with('#')) continue;
      if (line.starts_with(' ') && !part.headers.empty()) {
        part.headers.back() += line;
      } else if (!take_key(type, "content-type:")) {
        part.headers.emplace_back(trim(line));
      } else if (part.type.empty()) {
        part.type = trim(type);
      }
    }
  }

  curl_files& files_;
  std::vector<std::string> paths_;
  /// The parts so far of the form, and of each multipart within it that has not ended.
  std::vector<std::vector<curl_part>> open_{1};
};

}  // namespace

void add_curl_form(const curl_arguments& given, curl_files& files, bool as_bytes, recorded_request& request) {
  form_reader reader(files);
  for (const curl_argument& each : given.all) {
    if (each.name == "form" || each.name == "form-string") reader.add(each.value, each.name == "form-string");
  }
  std::vector<curl_part> parts = reader.finish();
  const std::string* const own_type = wire::find_field(request.fields, "content-type");
  std::string type = own_type != nullptr ? *own_type : "multipart/form-data";
  for (const curl_part& part : parts) {
    if (std::optional<std::string> entry = as_form_entry(part)) request.form.push_back(std::move(*entry));
  }
  if (!as_bytes && targets::is_multipart(type) && request.form.size() == parts.size()) return;
  request.form.clear();
  for (const std::string& path : reader.paths()) files.add_copied(path);
  request.body = form_bytes(parts, type);
  std::erase_if(request.fields,
                [](const auto& field) { return equals_ignoring_case(field.first, "content-type"); });
  request.fields.emplace_back("Content-Type", type);
}

}  // namespace cowrk::importers
