#pragma once

#include <cstdint>
#include <string_view>

namespace cowrk::wire {

/// What a model's output tells of its number of tokens, without a tokenizer.
struct text_size {
  /// It has about this many at least.
  std::uint64_t words = 0;
  /// It has no more than this.
  std::uint64_t room = 0;
  /// Bytes beyond ASCII. A server holds tokens back until they make a whole character.
  std::uint64_t wide_bytes = 0;
  /// The words that are plain letters beside a space, as in prose.
  std::uint64_t plain_words = 0;

  text_size& operator+=(const text_size& more) noexcept {
    words += more.words;
    room += more.room;
    wide_bytes += more.wide_bytes;
    plain_words += more.plain_words;
    return *this;
  }
};

text_size size_of_output(std::string_view text);

}  // namespace cowrk::wire
