#include "importers/logs/records.hpp"

#include <utility>

#include "core/errors.hpp"
#include "text/decoding.hpp"
#include "text/strings.hpp"
#include "wire/content_decoder.hpp"

namespace cowrk::importers::logs {
namespace {

constexpr std::size_t longest_record = std::size_t{1} << 20U;

/// Azure has its records in an array under this key, and may have several such lists in a row.
std::size_t size_of_list_start(std::string_view text) {
  std::string_view rest = text;
  for (const std::string_view token : {"{", "\"records\"", ":", "["}) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    if (!rest.starts_with(token)) return 0;
    rest.remove_prefix(token.size());
  }
  return text.size() - rest.size();
}

bool has_objects_for_lines(std::string_view start) {
  start = trim(start);
  if (start.starts_with('[')) return trim(start.substr(1)).starts_with('{');
  return size_of_list_start(start) > 0 || trim(take_line(start)) == "{";
}

/// The size of the object that starts `text`, or npos if it does not end there.
std::size_t size_of_object(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++at;
    if (!in_string && c == '{') ++depth;
    if (!in_string && c == '}' && --depth == 0) return at + 1;
  }
  return std::string_view::npos;
}

/// The size of what lies between two objects of a list.
std::size_t size_of_gap(std::string_view text) {
  std::size_t size = 0;
  for (std::size_t more = 1; more > 0; size += more) {
    size = std::min(text.find_first_not_of("[]}, \t\r\n", size), text.size());
    more = size_of_list_start(text.substr(size));
  }
  return size;
}

/// The size of the line that starts `text`, with its end; or npos if it has none.
std::size_t size_of_line(std::string_view text, char line_end) {
  const std::size_t end = text.find(line_end);
  return end == std::string_view::npos ? end : end + 1;
}

}  // namespace

byte_source unpacked(byte_source bytes, std::string name) {
  std::string start;
  read_up_to(bytes, start, 4);
  const std::string_view coding = start.starts_with("\x1f\x8b") ? "gzip" : "zstd";
  if (coding == "zstd" && !start.starts_with("\x28\xb5\x2f\xfd"))
    return source_of(std::move(start), std::move(bytes));
  const auto decoder = std::make_shared<wire::content_decoder>(coding, SIZE_MAX);
  return [=, bytes = std::move(bytes), name = std::move(name), packed = start](std::string& into) mutable {
    if (!decoder->is_behind() && !bytes(packed) && packed.empty()) {
      if (decoder->finish()) fail("{}: the {} data is cut short", name, coding);
      return false;
    }
    std::size_t allowance = 4 * source_part_size;
    const error problem = decoder->feed(packed, allowance, [&](std::string_view plain) {
      into += plain;
      return error();
    });
    if (problem) fail("{}: the {} data is damaged", name, coding);
    packed.clear();
    return true;
  };
}

void for_each_record(const byte_source& text, std::string_view name,
                     const std::function<void(const record&)>& visit) {
  std::string held;
  read_up_to(text, held, source_part_size);
  const bool has_objects = has_objects_for_lines(held);
  // A CR that comes last may be the first half of a CRLF.
  const bool has_only_returns = held.find('\n') == std::string::npos && held.find('\r') < held.size() - 1;
  const char line_end = has_only_returns ? '\r' : '\n';
  std::size_t line = 1;
  for (bool has_more = true; has_more;) {
    has_more = text(held);
    std::string_view rest = held;
    while (!rest.empty()) {
      const std::size_t gap = has_objects ? size_of_gap(rest) : 0;
      line += line_at(rest, gap) - 1;
      rest.remove_prefix(gap);
      const bool is_object = has_objects && rest.starts_with('{');
      const std::size_t size = is_object ? size_of_object(rest) : size_of_line(rest, line_end);
      const std::string_view whole = rest.substr(0, size);
      if (whole.size() > longest_record) fail("{}:{}: this line is longer than 1 MiB", name, line);
      const bool is_cut = size == std::string_view::npos;
      if (is_cut && has_more) break;
      if (!trim(whole).empty()) visit({trim_cell(whole), line, is_cut});
      line += is_object ? line_at(whole, whole.size()) - 1 : 1;
      rest.remove_prefix(whole.size());
    }
    held.erase(0, held.size() - rest.size());
  }
}

}  // namespace cowrk::importers::logs
