#include "text/decoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdio>
#include <tuple>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

const char* wide_encoding_of(std::string_view bytes) {
  // iconv takes the byte order from the mark.
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return "UTF-16";
  // Without a mark, ASCII in UTF-16 shows as a zero in every other byte.
  if (bytes.size() < 4 || bytes.size() % 2 != 0) return nullptr;
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[3] == 0) return "UTF-16LE";
  return bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 ? "UTF-16BE" : nullptr;
}

/// The name for messages, which includes the byte order.
std::string full_name(std::string encoding, std::string_view bytes) {
  if (encoding == "UTF-16" || encoding == "UTF-32") encoding += bytes.starts_with('\xff') ? "LE" : "BE";
  return encoding;
}

std::string convert(std::string& bytes, const char* encoding, std::string_view name) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail("{}: this system cannot read {}; save it as UTF-8", name, full_name(encoding, bytes));
  std::string text(bytes.size() * 3, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  if (in_left > 0)
    fail("{}:{}: this is neither UTF-8 nor valid {}; save it as UTF-8", name, line_at(text, text.size()),
         full_name(encoding, bytes));
  return text;
}

void require_text(std::string_view text, std::string_view name) {
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    fail("{}:{}: this is not text; export a spreadsheet as CSV, and unpack an archive", name,
         line_at(text, zero));
  }
}

}  // namespace

std::string decode_text(std::string bytes, std::string_view name) {
  if (const char* encoding = wide_encoding_of(bytes)) bytes = convert(bytes, encoding, name);
  // Old DOS tools end a file with Ctrl-Z.
  if (bytes.ends_with('\x1a')) bytes.pop_back();
  require_text(bytes, name);

  std::size_t valid = 0;
  bool has_multibyte = false;
  while (valid < bytes.size()) {
    if (static_cast<unsigned char>(bytes[valid]) < 0x80) {
      ++valid;
      continue;
    }
    const std::size_t length = utf8_length(std::string_view(bytes).substr(valid));
    if (length == 0) break;
    has_multibyte = true;
    valid += length;
  }
  if (valid < bytes.size()) {
    const std::size_t line = line_at(bytes, valid);
    if (has_multibyte)
      fail("{}:{}: this line is not UTF-8, though earlier ones are; save it as UTF-8", name, line);
    bytes = convert(bytes, "WINDOWS-1252", name);
    const std::string warning = fmt::format(
        "warning: {}:{}: not UTF-8, so read as Windows-1252; if that is wrong, save it as UTF-8\n", name,
        line);
    std::ignore = std::fputs(warning.c_str(), stderr);
  }
  std::size_t marks = 0;
  while (std::string_view(bytes).substr(marks).starts_with(byte_order_mark)) marks += byte_order_mark.size();
  bytes.erase(0, marks);
  return bytes;
}

std::size_t line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<std::size_t>(std::count(text.begin(), text.begin() + offset, '\n'));
}

std::optional<std::string> decode_template(std::string_view bytes, std::string_view name) {
  const auto holds = [&](std::string_view part) { return bytes.find(part) != std::string_view::npos; };
  const bool is_wide = wide_encoding_of(bytes) != nullptr && (holds("{\0{"sv) || holds("{\0\0\0{"sv));
  const auto is_binary = [](char c) { return static_cast<unsigned char>(c) < '\t'; };
  if (!is_wide && (!holds("{{") || std::any_of(bytes.begin(), bytes.end(), is_binary))) return std::nullopt;
  return decode_text(std::string(bytes), name);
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
