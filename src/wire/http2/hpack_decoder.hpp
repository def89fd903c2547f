#pragma once

#include "wire/http2/hpack_table.hpp"

namespace cowrk::wire::hpack {

/// Reads the field blocks of one connection.
class decoder {
 public:
  /// The longest name or value, as it is encoded.
  static constexpr std::size_t longest_string = 65536;

  enum class outcome : std::uint8_t { field, needs_more, broken };

  /// Consumes the next field of a block. If `input` ends inside it, that much is left there. The views last
  /// until the next call. Unless `wants_all`, the value of a plain field may be only checked, and left empty.
  outcome next(std::string_view& input, bool wants_all, field& into) {
    if (input.empty()) return outcome::needs_more;
    // Most fields are one byte that names an entry.
    const unsigned index = static_cast<unsigned char>(input.front()) - 0x80U;
    if (index >= 0x7f) return next_long(input, wants_all, into);
    input.remove_prefix(1);
    return look_up(index, into) ? outcome::field : outcome::broken;
  }
  void end_block() noexcept;

 private:
  struct coded_string {
    std::string_view bytes;
    bool is_huffman = false;
  };

  bool look_up(std::size_t index, field& into) noexcept {
    has_begun_ = true;
    if (index - 1 < static_size) {
      into = static_table[index - 1];
      return true;
    }
    const std::uint64_t number = table_.counterpart(index);
    if (!table_.has(number)) return false;
    into = table_.at(number);
    return true;
  }
  outcome next_long(std::string_view& input, bool wants_all, field& into);
  outcome next_literal(std::string_view& input, bool wants_all, field& into);
  static outcome take_string(std::string_view& input, coded_string& into);

  /// Whether the block has had a field, after which the table's size may not change.
  bool has_begun_ = false;
  std::string name_;
  std::string value_;
  dynamic_table table_;
};

}  // namespace cowrk::wire::hpack
