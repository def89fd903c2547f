#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Finds the values in a URL, a header or a body, where one of them could be a token or an id.
namespace cowrk::importers {

struct value_part {
  enum class kind : std::uint8_t { segment, parameter, string, number, word };

  kind is;
  /// Where it lies in the text, with its escapes.
  std::size_t start;
  std::size_t end;
  /// Without them.
  std::string value;
  /// The name of its field, or the segment of the path before it.
  std::string label;
  /// Only in JSON.
  std::string pointer;
};

std::vector<value_part> parts_of_url(std::string_view url);
std::vector<value_part> parts_of_json(std::string_view text);
/// Of JSON, a form or a multipart form. Any other body has none.
std::vector<value_part> parts_of_body(std::string_view body, std::string_view type);
/// The whole numbers within a part of that text that stand as an id does: 7.json, Items(7), 7,8 and id: 7.
std::vector<value_part> numbers_in(std::string_view text, const value_part& whole);
/// The runs of the signs that tokens are made of, from `start` up to `end`. Base64 has a few more.
std::vector<value_part> words_in(std::string_view text, std::size_t start, std::size_t end, bool with_base64);

/// Whether only a machine would make it up, so that it is the same value wherever it stands.
bool is_opaque(std::string_view value);
bool is_whole_number(std::string_view value);

}  // namespace cowrk::importers
