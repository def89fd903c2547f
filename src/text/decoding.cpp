#include "text/decoding.hpp"

#include <iconv.h>
#include <simdjson.h>

#include <algorithm>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// iconv takes the byte order from the mark. Empty if there is none.
std::string marked_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return "UTF-16";
  return bytes.starts_with(byte_order_mark) ? "UTF-8" : "";
}

void remove_marks(std::string& text) {
  std::size_t marks = 0;
  while (std::string_view(text).substr(marks).starts_with(byte_order_mark)) marks += byte_order_mark.size();
  text.erase(0, marks);
}

/// Old DOS tools end a file with Ctrl-Z.
void remove_end_mark(std::string& text) {
  if (text.ends_with('\x1a')) text.pop_back();
}

struct conversion {
  /// As far as it is valid.
  std::string text;
  bool is_whole = false;
  std::string encoding;
};

conversion convert(std::string bytes, const std::string& stated) {
  conversion made{.encoding = marked_encoding(bytes)};
  if (made.encoding.empty()) made.encoding = stated.empty() ? "UTF-8" : stated;
  iconv_t converter = iconv_open("UTF-8", made.encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail("this system knows no encoding {}; `iconv -l` lists those that it does", quote(made.encoding));
  made.text.resize(bytes.size() * (made.encoding == "UTF-8" ? 1 : 3));
  char* in = bytes.data();
  char* out = made.text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = made.text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  // Some encodings hold a letter back, in case an accent follows.
  iconv(converter, nullptr, nullptr, &out, &out_left);
  iconv_close(converter);
  made.text.resize(made.text.size() - out_left);
  made.is_whole = in_left == 0;
  // glibc also lets through codes that are beyond Unicode's last.
  if (!simdjson::validate_utf8(made.text)) {
    made.text.resize(valid_utf8_size(made.text));
    made.is_whole = false;
  }

  remove_marks(made.text);
  remove_end_mark(made.text);
  return made;
}

void require_text(const conversion& made, std::string_view name, bool is_marked, std::size_t lines_before) {
  if (const std::size_t zero = made.text.find('\0'); zero != std::string::npos) {
    fail(
        "{}:{}: this is not text in {}; export a spreadsheet as CSV, unpack an archive, or name the "
        "encoding, like --encoding UTF-16LE",
        name, lines_before + line_at(made.text, zero), made.encoding);
  }
  if (made.is_whole) return;
  fail("{}:{}: this line is not valid {}{}", name, lines_before + line_at(made.text, made.text.size()),
       made.encoding,
       is_marked ? ", which the file's byte order mark declares over any --encoding; save it again as UTF-8"
                 : "; save the file as UTF-8, or name its encoding, like --encoding windows-1252");
}

/// A source of text that needs only to be checked.
class utf8_parts {
 public:
  utf8_parts(byte_source bytes, std::string start, std::string name)
      : bytes_(std::move(bytes)),
        name_(std::move(name)),
        is_marked_(start.starts_with(byte_order_mark)),
        held_(std::move(start)) {
    remove_marks(held_);
  }

  bool operator()(std::string& into) {
    const bool has_more = bytes_(held_);
    if (!has_more) remove_end_mark(held_);
    const std::string_view part(held_.data(), has_more ? start_of_last_character() : held_.size());
    if (part.find('\0') != std::string_view::npos || !simdjson::validate_utf8(part))
      require_text(convert(std::string(part), "UTF-8"), name_, is_marked_, lines_before_);
    lines_before_ += line_at(part, part.size()) - 1;
    into += part;
    held_.erase(0, part.size());
    return has_more || !part.empty();
  }

 private:
  /// That character may go on in the next part.
  [[nodiscard]] std::size_t start_of_last_character() const {
    std::size_t start = held_.size();
    while (start > 0 && held_.size() - start < 4) {
      if ((static_cast<unsigned char>(held_[--start]) & 0xc0U) != 0x80) break;
    }
    return start;
  }

  byte_source bytes_;
  std::string name_;
  bool is_marked_;
  std::string held_;
  std::size_t lines_before_ = 0;
};

}  // namespace

bool has_byte_order_mark(std::string_view bytes) { return !marked_encoding(bytes).empty(); }

std::string checked_encoding(const std::string& name) {
  convert({}, name);
  return name;
}

std::string decode_text(std::string bytes, std::string_view name, const std::string& encoding) {
  const bool is_marked = has_byte_order_mark(bytes);
  // --encoding holds for every file, and would garble one that it was not meant for.
  const bool may_be_utf8 = !is_marked && !encoding.empty() && bytes.find('\0') == std::string::npos &&
                           std::ranges::any_of(bytes, [](unsigned char c) { return c >= 0x80; });
  const std::optional<std::string> as_utf8 = may_be_utf8 ? try_decode_text(bytes, {}) : std::nullopt;
  conversion made = convert(std::move(bytes), encoding);
  if (as_utf8 && *as_utf8 != made.text) {
    fail(
        "{}: this is valid UTF-8, but --encoding says {}; save all files in one encoding, or this one with a "
        "byte order mark",
        name, made.encoding);
  }
  require_text(made, name, is_marked, 0);
  return std::move(made.text);
}

byte_source decoded_text(byte_source bytes, std::string name, const std::string& encoding) {
  std::string start;
  read_up_to(bytes, start, source_part_size);
  const std::string marked = marked_encoding(start);
  if (marked == "UTF-8" || (marked.empty() && encoding.empty()))
    return utf8_parts(std::move(bytes), std::move(start), std::move(name));
  read_up_to(bytes, start);
  return source_of(decode_text(std::move(start), name, encoding));
}

std::optional<std::string> try_decode_text(std::string bytes, const std::string& encoding) {
  conversion made = convert(std::move(bytes), encoding);
  return made.is_whole ? std::optional(std::move(made.text)) : std::nullopt;
}

std::string with_line_feeds(std::string text) {
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  return text;
}

std::size_t line_at(std::string_view text, std::size_t offset) {
  text = text.substr(0, offset);
  std::size_t line = 1;
  for (std::size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++line;
  return line;
}

std::string_view take_line(std::string_view& text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(end);
  while (text.starts_with("\r\r\n")) text.remove_prefix(1);
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

std::string_view trim_cell(std::string_view text) {
  for (std::size_t before = SIZE_MAX; text.size() < before;) {
    before = text.size();
    text = trim(text);
    for (const std::string_view space : {"\xc2\xa0"sv, "\xe2\x80\x8b"sv, byte_order_mark}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

}  // namespace cowrk
