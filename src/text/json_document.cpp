#include "text/json_document.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/stream_parser.hpp>

#include <algorithm>
#include <map>

#include "text/strings.hpp"

namespace cowrk::detail {
namespace {

bool is_escaped(std::string_view quoted) { return quoted.find('\\') != std::string_view::npos; }

std::string content_of(std::string_view quoted) {
  if (!is_escaped(quoted)) return std::string(quoted.substr(1, quoted.size() - 2));
  const boost::json::value parsed = boost::json::parse({quoted.data(), quoted.size()});
  return {parsed.get_string().data(), parsed.get_string().size()};
}

/// With only the escapes that JSON demands.
void append_scalar(std::string& out, std::string_view text) {
  if (is_escaped(text)) {
    out += boost::json::serialize(boost::json::parse({text.data(), text.size()}));
  } else {
    out += text;
  }
}

}  // namespace

/// In a JSON Pointer, ~0 is a tilde and ~1 is a slash.
std::optional<std::string> json_document::name_in(std::string_view segment) {
  std::string name;
  for (std::size_t i = 0; i < segment.size(); ++i) {
    const std::string_view pair = segment.substr(i, 2);
    if (segment[i] == '~' && pair != "~0" && pair != "~1") return std::nullopt;
    name += pair == "~1" ? '/' : segment[i];
    if (segment[i] == '~') ++i;
  }
  return name;
}

std::string_view json_document::take_segment(std::string_view& pointer) {
  const std::string_view segment = pointer.substr(1, pointer.find('/', 1) - 1);
  pointer.remove_prefix(segment.size() + 1);
  return segment;
}

std::optional<std::size_t> json_document::index_in(std::string_view segment) {
  const bool is_index =
      std::ranges::all_of(segment, is_digit) && (segment.size() == 1 || !segment.starts_with('0'));
  return is_index ? parse_number<std::size_t>(segment) : std::nullopt;
}

std::optional<json_document::position> json_document::find(std::string_view pointer) const {
  if (nodes_.empty() || (!pointer.empty() && pointer.front() != '/')) return std::nullopt;
  std::optional<position> value = 0;
  while (value && !pointer.empty()) {
    const std::string_view segment = take_segment(pointer);
    if (!is_container(*value)) return std::nullopt;
    if (first_char(*value) == '[') {
      value = item(*value, segment);
    } else if (segment.find('~') == std::string_view::npos) {
      value = member(*value, segment);
    } else {
      const std::optional<std::string> name = name_in(segment);
      value = name ? member(*value, *name) : std::nullopt;
    }
  }
  return value;
}

std::vector<json_document::position> json_document::items(position array) const {
  std::vector<position> all;
  for_each_item(array, [&](position each) { all.push_back(each); });
  return all;
}

std::vector<std::pair<std::string, json_document::position>> json_document::members(position object) const {
  std::vector<std::pair<std::string, position>> all;
  for (position key = object + 1; is_object(object) && key < nodes_[object].extent; key = after(key + 1))
    all.emplace_back(content_of(token(key)), key + 1);
  return all;
}

std::size_t json_document::offset_of_fault(std::string_view text) {
  boost::json::stream_parser parser({}, {.max_depth = deepest});
  boost::system::error_code ignored;
  return parser.write_some(text.data(), text.size(), ignored);
}

bool json_document::is_too_deep(std::string_view text) {
  boost::json::stream_parser parser({}, {.max_depth = deepest});
  boost::system::error_code problem;
  parser.write_some(text.data(), text.size(), problem);
  return problem == boost::json::error::too_deep;
}

std::optional<json_document::position> json_document::member(position object, std::string_view name) const {
  std::optional<position> found;
  if (!is_object(object)) return found;
  for (position key = object + 1; key < nodes_[object].extent; key = after(key + 1)) {
    if (!has_escapes_ && nodes_[key].extent != name.size() + 2) continue;
    const std::string_view quoted = token(key);
    if (has_escapes_ && is_escaped(quoted) ? content_of(quoted) == name
                                           : quoted.substr(1, quoted.size() - 2) == name)
      found = key + 1;
  }
  return found;
}

std::optional<json_document::position> json_document::item(position array, std::string_view digits) const {
  const std::optional<std::size_t> index = index_in(digits);
  if (!index) return std::nullopt;
  position value = array + 1;
  if (const std::size_t jumps = *index / shortcut_gap; jumps > 0) {
    const auto first = std::partition_point(shortcuts_.begin(), shortcuts_.end(),
                                            [&](const shortcut& each) { return each.array < array; });
    const std::size_t last = static_cast<std::size_t>(first - shortcuts_.begin()) + jumps - 1;
    if (last >= shortcuts_.size() || shortcuts_[last].array != array) return std::nullopt;
    value = shortcuts_[last].item;
  }
  const position end = nodes_[array].extent;
  for (std::size_t left = *index % shortcut_gap; left > 0 && value < end; --left) value = after(value);
  return value < end ? std::optional(value) : std::nullopt;
}

void json_document::append_text(std::string& out, position value) const {
  if (first_char(value) == '{') {
    append_members(out += '{', value);
    out += '}';
  } else if (first_char(value) == '[') {
    out += '[';
    for (position each = value + 1; each < nodes_[value].extent; each = after(each))
      append_text(each == value + 1 ? out : out += ',', each);
    out += ']';
  } else {
    append_scalar(out, token(value));
  }
}

/// A repeated key stands where it first came, with its last value.
void json_document::append_members(std::string& out, position object) const {
  std::vector<position> keys;
  std::map<std::string, std::size_t> places;
  for (position key = object + 1; key < nodes_[object].extent; key = after(key + 1)) {
    const auto [place, is_new] = places.try_emplace(content_of(token(key)), keys.size());
    (is_new ? keys.emplace_back() : keys[place->second]) = key;
  }
  for (const position key : keys) {
    append_scalar(key == keys.front() ? out : out += ',', token(key));
    append_text(out += ':', key + 1);
  }
}

std::string json_document::text_of(position value) const {
  std::string text;
  append_text(text, value);
  return text;
}

std::string json_document::string_of(position value) const {
  if (is_null(value)) return {};
  return first_char(value) == '"' ? content_of(token(value)) : text_of(value);
}

std::optional<double> json_document::number_of(position value) const {
  const char first = first_char(value);
  return first == '-' || (first >= '0' && first <= '9') ? parse_number<double>(token(value)) : std::nullopt;
}

}  // namespace cowrk::detail
