#include "text/unescaping.hpp"

#include <array>
#include <cstdint>
#include <numeric>
#include <optional>

#include "text/digits.hpp"

namespace cowrk {
namespace {

struct escape {
  std::string meaning;
  std::size_t size = 1;
};

std::string utf8_of(std::uint32_t code) {
  if (code < 0x80) return {static_cast<char>(code)};
  const unsigned followers = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  std::string bytes{static_cast<char>((0xff80U >> followers) | (code >> (6 * followers)))};
  for (unsigned i = followers; i-- > 0;) bytes += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3fU));
  return bytes;
}

escape read_backslash(std::string_view text) {
  if (const auto unit = hex_behind(text, "\\u", 4)) {
    const auto low = *unit >> 10U == 0xd800U >> 10U ? hex_behind(text.substr(6), "\\u", 4) : std::nullopt;
    if (low) return {utf8_of(0x10000 + ((*unit & 0x3ffU) << 10U) + (*low & 0x3ffU)), 12};
    return {utf8_of(*unit), 6};
  }
  if (const auto byte = byte_behind(text, "\\x")) return {{*byte}, 4};
  if (text.size() < 2) return {"\\"};
  const std::size_t control = std::string_view("bfnrt").find(text[1]);
  return {{control != std::string_view::npos ? "\b\f\n\r\t"[control] : text[1]}, 2};
}

escape read_entity(std::string_view text) {
  constexpr std::size_t longest = 12;
  constexpr std::array<std::pair<std::string_view, char>, 5> named{
      {{"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}}};
  const std::size_t end = text.substr(0, longest).find(';');
  if (end == std::string_view::npos) return {"&"};
  const std::string_view name = text.substr(1, end - 1);
  for (const auto& [spelling, sign] : named) {
    if (name == spelling) return {{sign}, end + 1};
  }
  if (!name.starts_with('#')) return {"&"};
  const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
  const auto code = number_in(name.substr(is_hex ? 2 : 1), is_hex ? 16 : 10);
  return code && *code <= 0x10ffff ? escape{utf8_of(*code), end + 1} : escape{"&"};
}

escape read_escape(std::string_view text) {
  if (text.front() == '\\') return read_backslash(text);
  if (text.front() == '&') return read_entity(text);
  if (const auto byte = byte_behind(text, "%")) return {{*byte}, 3};
  return {{text.front() == '+' ? ' ' : text.front()}};
}

}  // namespace

traced_text traced_text::of(std::string_view original) {
  traced_text same{std::string(original), std::vector<std::size_t>(original.size() + 1)};
  std::iota(same.origins.begin(), same.origins.end(), 0);
  return same;
}

traced_text unescaped(const traced_text& from) {
  traced_text plain;
  plain.origins.reserve(from.origins.size());
  plain.text.reserve(from.text.size());
  for (std::size_t at = 0; at < from.text.size();) {
    if (!starts_escape(from.text[at])) {
      plain.text += from.text[at];
      plain.origins.push_back(from.origins[at++]);
      continue;
    }
    const escape next = read_escape(std::string_view(from.text).substr(at));
    plain.text += next.meaning;
    plain.origins.resize(plain.text.size(), from.origins[at]);
    at += next.size;
  }
  plain.origins.push_back(from.origins.back());
  return plain;
}

}  // namespace cowrk
