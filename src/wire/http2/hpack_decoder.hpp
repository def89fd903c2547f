#pragma once

#include <vector>

#include "core/buffer_reuse.hpp"
#include "text/strings.hpp"
#include "wire/http2/hpack_table.hpp"
#include "wire/http2/huffman.hpp"

namespace cowrk::wire::hpack {

/// Reads the field blocks of one connection. It is inlined into its caller, so that a field stays in
/// registers, and its parts that nobody reads are never looked up.
class decoder {
 public:
  /// The longest name or value, as it is encoded.
  static constexpr std::size_t longest_string = 65536;

  enum class outcome : std::uint8_t { done, needs_more, broken };

  /// Consumes the next field of a block. If `input` ends inside it, that much is left there. The views last
  /// until the next call. Unless `wants_all`, the value of a plain field may be only checked, and left empty.
  [[gnu::always_inline]] outcome next(std::string_view& input, bool wants_all, field& into) {
    while (!input.empty()) {
      std::string_view rest = input;
      const auto first = static_cast<unsigned char>(rest.front());
      const bool is_field = (first & 0xe0U) != 0x20;
      outcome read = outcome::broken;
      if (first >= 0x80) {
        read = take_indexed(rest, into);
      } else if (is_field) {
        read = take_literal(rest, wants_all, into);
      } else if (!has_begun_) {
        read = take_capacity(rest);
      }
      if (read != outcome::done) return read;
      input = rest;
      has_begun_ = is_field;
      if (is_field) return outcome::done;
    }
    return outcome::needs_more;
  }
  void end_block() noexcept {
    has_begun_ = false;
    if (name_.size() + value_.size() > most_kept_capacity / 2) [[unlikely]] {
      std::string().swap(name_);
      std::string().swap(value_);
    }
  }

 private:
  struct coded_string {
    std::string_view bytes;
    bool is_huffman = false;
  };

  struct known_name {
    std::string encoded;
    std::string text;
    field_kind kind;
  };

  /// A number that starts in the low `prefix` bits of the first byte.
  [[gnu::always_inline]] static outcome take_number(std::string_view& input, unsigned prefix,
                                                    std::size_t most, std::size_t& number) {
    if (input.empty()) return outcome::needs_more;
    const unsigned full = (1U << prefix) - 1;
    number = static_cast<unsigned char>(input.front()) & full;
    input.remove_prefix(1);
    bool goes_on = number == full;
    for (unsigned shift = 0; goes_on && number <= most; shift += 7) {
      if (input.empty()) return outcome::needs_more;
      if (shift > 28) return outcome::broken;
      const auto byte = static_cast<unsigned char>(input.front());
      input.remove_prefix(1);
      number += std::size_t{byte & 0x7fU} << shift;
      goes_on = byte >= 0x80;
    }
    return number <= most ? outcome::done : outcome::broken;
  }

  [[gnu::always_inline]] static outcome take_string(std::string_view& input, coded_string& into) {
    into.is_huffman = !input.empty() && static_cast<unsigned char>(input.front()) >= 0x80;
    std::size_t size = 0;
    const outcome read = take_number(input, 7, longest_string, size);
    if (read != outcome::done) return read;
    if (size > input.size()) return outcome::needs_more;
    into.bytes = input.substr(0, size);
    input.remove_prefix(size);
    return outcome::done;
  }

  [[nodiscard]] std::size_t last_index() const noexcept { return static_size + table_.count(); }
  [[nodiscard, gnu::always_inline]] field field_at(std::size_t index) const noexcept {
    return index <= static_size ? static_table[index - 1] : table_.at(table_.counterpart(index));
  }

  [[gnu::always_inline]] outcome take_indexed(std::string_view& input, field& into) const {
    std::size_t index = 0;
    const outcome read = take_number(input, 7, last_index(), index);
    if (read != outcome::done) return read;
    if (index == 0) return outcome::broken;
    into = field_at(index);
    return outcome::done;
  }

  [[gnu::always_inline]] outcome take_capacity(std::string_view& input) {
    std::size_t capacity = 0;
    const outcome read = take_number(input, 5, dynamic_table::largest_capacity, capacity);
    if (read == outcome::done) table_.set_capacity(capacity);
    return read;
  }

  /// Nothing is decoded until the field is whole, so one that comes byte by byte costs no more.
  [[gnu::always_inline]] outcome take_literal(std::string_view& input, bool wants_all, field& into) {
    const bool enters_table = (static_cast<unsigned char>(input.front()) & 0x40U) != 0;
    std::size_t index = 0;
    coded_string name;
    coded_string value;
    outcome read = take_number(input, enters_table ? 6 : 4, last_index(), index);
    if (read == outcome::done && index == 0) read = take_string(input, name);
    if (read == outcome::done) read = take_string(input, value);
    if (read != outcome::done) return read;

    if (index != 0) {
      into = field_at(index);
    } else if (!read_name(name, enters_table, into)) {
      return outcome::broken;
    }
    if (value.is_huffman) {
      into.value = {};
      const bool is_read = wants_all || enters_table || into.kind != field_kind::plain;
      const decoded_string found =
          is_read ? expand(value.bytes, value_, into.value) : check_huffman(value.bytes);
      if (!found.is_valid) return outcome::broken;
      into.has_control = found.has_control;
    } else {
      into.value = value.bytes;
      into.has_control = !is_field_value(value.bytes);
    }
    if (enters_table) into.name = table_.add(into.name, into.value, into.kind, into.has_control);
    return outcome::done;
  }

  /// Some servers, such as nginx, spell the same names out in every response. The first few are remembered.
  [[gnu::always_inline]] bool read_name(const coded_string& name, bool enters_table, field& into) {
    into.name = name.bytes;
    if (name.is_huffman) {
      for (const known_name& known : known_names_) {
        if (known.encoded != name.bytes) continue;
        into.name = known.text;
        into.kind = known.kind;
        return true;
      }
      if (!expand(name.bytes, name_, into.name).is_valid) return false;
    }
    into.kind = kind_of_field(into.name);
    if (name.is_huffman && !enters_table && known_names_.size() < 16 && name.bytes.size() <= 64)
      known_names_.push_back({std::string(name.bytes), std::string(into.name), into.kind});
    return true;
  }

  [[gnu::always_inline]] static decoded_string expand(std::string_view encoded, std::string& room,
                                                      std::string_view& text) {
    if (room.size() < huffman_room(encoded.size())) [[unlikely]]
      room.resize(huffman_room(encoded.size()));
    const decoded_string found = decode_huffman(encoded, room.data());
    text = {room.data(), found.size};
    return found;
  }

  /// Whether the block has had a field, after which the table's size may not change.
  bool has_begun_ = false;
  std::string name_;
  std::string value_;
  std::vector<known_name> known_names_;
  dynamic_table table_;
};

}  // namespace cowrk::wire::hpack
