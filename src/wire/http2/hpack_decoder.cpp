#include "wire/http2/hpack_decoder.hpp"

#include "core/buffer_reuse.hpp"
#include "text/strings.hpp"
#include "wire/http2/huffman.hpp"

namespace cowrk::wire::hpack {
namespace {

using outcome = decoder::outcome;

/// A number that starts in the low `prefix` bits of the first byte.
[[gnu::always_inline]] inline outcome take_number(std::string_view& input, unsigned prefix, std::size_t most,
                                                  std::size_t& number) {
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
  return number <= most ? outcome::field : outcome::broken;
}

decoded_string expand(std::string_view encoded, std::string& room, std::string_view& text) {
  if (room.size() < huffman_room(encoded.size())) room.resize(huffman_room(encoded.size()));
  const decoded_string found = decode_huffman(encoded, room.data());
  text = {room.data(), found.size};
  return found;
}

}  // namespace

void decoder::end_block() noexcept {
  has_begun_ = false;
  if (name_.size() + value_.size() > most_kept_capacity / 2) [[unlikely]] {
    std::string().swap(name_);
    std::string().swap(value_);
  }
}

outcome decoder::next_long(std::string_view& input, bool wants_all, field& into) {
  while (!input.empty()) {
    const auto first = static_cast<unsigned char>(input.front());
    const bool is_indexed = first >= 0x80;
    if (!is_indexed && (first & 0xe0U) != 0x20) return next_literal(input, wants_all, into);
    if (!is_indexed && has_begun_) return outcome::broken;
    std::string_view rest = input;
    std::size_t number = 0;
    const outcome read = is_indexed ? take_number(rest, 7, table_.counterpart(0), number)
                                    : take_number(rest, 5, dynamic_table::largest_capacity, number);
    if (read != outcome::field) return read;
    input = rest;
    if (is_indexed) return look_up(number, into) ? outcome::field : outcome::broken;
    table_.set_capacity(number);
  }
  return outcome::needs_more;
}

inline outcome decoder::take_string(std::string_view& input, coded_string& into) {
  into.is_huffman = !input.empty() && static_cast<unsigned char>(input.front()) >= 0x80;
  std::size_t size = 0;
  const outcome read = take_number(input, 7, longest_string, size);
  if (read != outcome::field) return read;
  if (size > input.size()) return outcome::needs_more;
  into.bytes = {input.data(), size};
  input.remove_prefix(size);
  return outcome::field;
}

/// Nothing is decoded until the field is whole, so one that comes byte by byte costs no more.
outcome decoder::next_literal(std::string_view& input, bool wants_all, field& into) {
  const bool enters_table = (static_cast<unsigned char>(input.front()) & 0x40U) != 0;
  std::string_view rest = input;
  std::size_t index = 0;
  coded_string name;
  coded_string value;
  outcome read = take_number(rest, enters_table ? 6 : 4, table_.counterpart(0), index);
  if (read != outcome::field) return read;
  if (index != 0 && !look_up(index, into)) return outcome::broken;
  if (index == 0) read = take_string(rest, name);
  if (read == outcome::field) read = take_string(rest, value);
  if (read != outcome::field) return read;
  input = rest;
  has_begun_ = true;

  if (index == 0) {
    into.name = name.bytes;
    if (name.is_huffman && !expand(name.bytes, name_, into.name).is_valid) return outcome::broken;
    into.kind = kind_of_field(into.name);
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
  if (!enters_table) return outcome::field;
  // A name from the table may move, or be evicted. One that leaves the table empty stays where it is.
  const std::uint64_t number = table_.next_number();
  table_.add(into);
  if (table_.has(number)) into.name = table_.at(number).name;
  return outcome::field;
}

}  // namespace cowrk::wire::hpack
