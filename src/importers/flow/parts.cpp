#include "importers/flow/parts.hpp"

#include <fmt/format.h>

#include "net/url.hpp"
#include "text/json_records.hpp"
#include "text/percent_encoding.hpp"
#include "text/strings.hpp"
#include "workloads/targets/multipart.hpp"

namespace cowrk::importers {
namespace {

using kind = value_part::kind;
constexpr std::size_t npos = std::string_view::npos;

void add_parameters(std::string_view text, std::size_t start, bool is_form, std::vector<value_part>& parts) {
  for (std::size_t end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('&', start), text.size());
    const std::size_t equals = text.substr(0, end).find('=', start);
    if (equals == npos) continue;
    std::string value(text.substr(equals + 1, end - equals - 1));
    if (is_form) std::ranges::replace(value, '+', ' ');
    parts.push_back({kind::parameter, equals + 1, end, percent_decode(value),
                     percent_decode(text.substr(start, equals - start))});
  }
}

void add_leaves(const json_document& document, json_document::position value, const std::string& label,
                std::string& pointer, std::vector<value_part>& parts) {
  const std::size_t size = pointer.size();
  std::size_t index = 0;
  document.for_each_item(value, [&](json_document::position item) {
    add_leaves(document, item, label, pointer += fmt::format("/{}", index++), parts);
    pointer.resize(size);
  });
  for (const auto& [key, member] : document.members(value)) {
    pointer += '/';
    for (const char c : key)
      pointer += c == '~' || c == '/' ? std::string{'~', c == '~' ? '0' : '1'} : std::string(1, c);
    // Every leaf holds a copy, so a longer one would make the memory grow faster than the text.
    constexpr std::size_t longest_pointer = 256;
    if (pointer.size() <= longest_pointer) add_leaves(document, member, key, pointer, parts);
    pointer.resize(size);
  }
  const std::size_t start = document.offset_of(value);
  if (document.is_string(value)) {
    parts.push_back({kind::string, start + 1, start + 1 + document.raw_string_of(value).size(),
                     document.string_of(value), label, pointer});
  } else if (document.number_of(value)) {
    const std::string digits = document.text_of(value);
    parts.push_back({kind::number, start, start + digits.size(), digits, label, pointer});
  }
}

std::vector<value_part> parts_of_multipart(std::string_view body) {
  constexpr std::string_view lead = "; name=\"";
  constexpr std::string_view end_of_head = "\"\r\n\r\n";
  std::vector<value_part> parts;
  for (std::size_t at = 0; (at = body.find(lead, at)) != npos;) {
    const std::size_t name = at + lead.size();
    at = std::min(body.find('"', name), body.size());
    if (!body.substr(at).starts_with(end_of_head)) continue;
    const std::string label(body.substr(name, at - name));
    const std::size_t start = at + end_of_head.size();
    at = std::min(body.find("\r\n--", start), body.size());
    parts.push_back({kind::parameter, start, at, std::string(body.substr(start, at - start)), label});
  }
  return parts;
}

}  // namespace

std::vector<value_part> parts_of_url(std::string_view url) {
  url = url.substr(0, url.find('#'));
  const std::string_view path = url.substr(0, url.find('?'));
  std::vector<value_part> parts;
  std::string label;
  for (std::size_t slash = path.find('/', net::is_absolute_url(path) ? path.find("://") + 3 : 0);
       slash != npos;) {
    const std::size_t start = slash + 1;
    slash = path.find('/', start);
    const std::size_t end = std::min(slash, path.size());
    const std::string value = percent_decode(path.substr(start, end - start));
    parts.push_back({kind::segment, start, end, value, std::exchange(label, value)});
  }
  add_parameters(url, path.size() + 1, false, parts);
  return parts;
}

std::vector<value_part> parts_of_json(std::string_view text) {
  std::vector<value_part> parts;
  json_document document;
  if (looks_like_json(text)) document.parse(text);
  std::string pointer;
  if (const auto whole = document.find("")) add_leaves(document, *whole, "", pointer, parts);
  return parts;
}

std::vector<value_part> parts_of_body(std::string_view body, std::string_view type) {
  if (targets::is_multipart(type)) return parts_of_multipart(body);
  std::vector<value_part> parts = parts_of_json(body);
  if (parts.empty() && contains_ignoring_case(type, "x-www-form-urlencoded"))
    add_parameters(body, 0, true, parts);
  return parts;
}

std::vector<value_part> numbers_in(std::string_view text, const value_part& whole) {
  std::vector<value_part> numbers;
  text = text.substr(0, whole.end);
  std::string label = whole.label;
  for (value_part& word : words_in(text, whole.start, whole.end, false)) {
    const std::string_view rest = word.value;
    const std::size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
    const bool has_extension = digits + 1 < rest.size() && rest[digits] == '.' && !is_digit(rest[digits + 1]);
    if (digits == 0 || (digits < rest.size() && !has_extension)) {
      label = std::move(word.value);
    } else if (digits < whole.end - whole.start) {
      numbers.push_back({whole.is == kind::segment ? kind::segment : kind::word, word.start,
                         word.start + digits, std::string(rest.substr(0, digits)), label.substr(0, 64)});
    }
  }
  return numbers;
}

std::vector<value_part> words_in(std::string_view text, std::size_t start, std::size_t end,
                                 bool with_base64) {
  const std::string_view signs = with_base64 ? "-_.~+/=" : "-_.~";
  const auto is_in_word = [&](char c) { return is_alphanumeric(c) || signs.find(c) != npos; };
  std::vector<value_part> words;
  while (start < end) {
    std::size_t stop = start;
    while (stop < end && is_in_word(text[stop])) ++stop;
    if (stop > start)
      words.push_back({kind::word, start, stop, std::string(text.substr(start, stop - start))});
    // The digits of a percent escape, and the letter of one with a backslash, belong to no word.
    const char next = stop < end ? text[stop] : ' ';
    start = stop + 1 + (next == '%' ? 2 : 0) + (next == '\\' ? 1 : 0);
  }
  return words;
}

bool is_opaque(std::string_view value) {
  const auto count = [&](auto matches) {
    return static_cast<std::size_t>(std::ranges::count_if(value, matches));
  };
  const std::size_t digits = count(is_digit);
  const std::size_t capitals = count([](char c) { return c != to_lower(c); });
  if (value.size() < 8 || value.starts_with('/') || net::is_absolute_url(value) ||
      count([](char c) { return c == ' ' || is_control(c); }) > 0)
    return false;
  if (digits == value.size()) return digits >= 12;
  return (digits > 0 && count(is_alphanumeric) > digits) ||
         (value.size() >= 16 && 4 * capitals > value.size());
}

bool is_whole_number(std::string_view value) {
  return !value.empty() && std::ranges::all_of(value, is_digit);
}

}  // namespace cowrk::importers
