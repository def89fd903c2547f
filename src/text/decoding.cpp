#include "text/decoding.hpp"

#include <iconv.h>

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

  std::size_t marks = 0;
  while (std::string_view(made.text).substr(marks).starts_with(byte_order_mark))
    marks += byte_order_mark.size();
  made.text.erase(0, marks);
  // Old DOS tools end a file with Ctrl-Z.
  if (made.text.ends_with('\x1a')) made.text.pop_back();
  return made;
}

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
  if (const std::size_t zero = made.text.find('\0'); zero != std::string::npos) {
    fail(
        "{}:{}: this is not text in {}; export a spreadsheet as CSV, unpack an archive, or name the "
        "encoding, like --encoding UTF-16LE",
        name, line_at(made.text, zero), made.encoding);
  }
  if (made.is_whole) return std::move(made.text);
  fail("{}:{}: this line is not valid {}{}", name, line_at(made.text, made.text.size()), made.encoding,
       is_marked ? ", which the file's byte order mark declares over any --encoding; save it again as UTF-8"
                 : "; save the file as UTF-8, or name its encoding, like --encoding windows-1252");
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
  return 1 + static_cast<std::size_t>(std::count(text.begin(), text.begin() + offset, '\n'));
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
