#pragma once

#include <cstdint>
#include <string_view>

namespace cowrk::wire {

/// What a model's output tells of its number of tokens, without a tokenizer.
struct text_size {
  /// Words, numbers and runs of signs. Tokenizers cut between those, so it has about this many at least.
  std::uint64_t pieces = 0;
  /// It has no more than this.
  std::uint64_t room = 0;
  /// Bytes beyond ASCII, whose words take more tokens.
  std::uint64_t wide_bytes = 0;

  /// With a tokenizer that suits its language, it has no more than this.
  [[nodiscard]] std::uint64_t likely_room() const noexcept { return pieces + pieces / 2 + wide_bytes / 6; }

  text_size& operator+=(const text_size& more) noexcept {
    pieces += more.pieces;
    room += more.room;
    wide_bytes += more.wide_bytes;
    return *this;
  }
};

text_size size_of_output(std::string_view text);

}  // namespace cowrk::wire
