#include "wire/model/text_size.hpp"

#include <algorithm>

#include "text/strings.hpp"

namespace cowrk::wire {

text_size size_of_output(std::string_view text) {
  if (text.empty()) return {};
  constexpr std::size_t letters_a_token = 3;
  constexpr std::size_t longest_word = 32;
  // A token has a byte at least. Those of a plain word have several.
  text_size size{.room = text.size()};
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    bool is_plain = true;
    for (end = start; end < text.size() && text[end] != ' '; ++end) {
      is_plain = is_plain && is_alphanumeric(text[end]) && !is_digit(text[end]);
      size.wide_bytes += static_cast<unsigned char>(text[end]) >> 7U;
    }
    const std::size_t length = end - start;
    if (length == 0) continue;
    size.words += 1 + length / longest_word;
    if (!is_plain || length == text.size()) continue;
    ++size.plain_words;
    size.room -= length - length / letters_a_token;
  }
  size.words = std::max<std::uint64_t>(size.words, 1);
  size.room = std::max(size.room, size.words);
  return size;
}

}  // namespace cowrk::wire
