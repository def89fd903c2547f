#include "wire/http2/hpack_encoder.hpp"

#include <algorithm>
#include <utility>

#include "wire/http2/huffman.hpp"

namespace cowrk::wire::hpack {
namespace {

/// How a field or an instruction starts: its high bits, and how many low bits its number has.
struct pattern {
  unsigned bits;
  unsigned prefix;
};
constexpr pattern indexed{0x80, 7};
constexpr pattern entering{0x40, 6};
constexpr pattern passing{0x00, 4};
constexpr pattern never_indexed{0x10, 4};
constexpr pattern new_capacity{0x20, 5};

void append_number(std::string& out, pattern start, std::size_t number) {
  const std::size_t full = (1U << start.prefix) - 1;
  out += static_cast<char>(start.bits | std::min(number, full));
  if (number < full) return;
  for (number -= full; number >= 0x80; number >>= 7U) out += static_cast<char>(0x80U | (number & 0x7fU));
  out += static_cast<char>(number);
}

void append_string(std::string& out, std::string_view text) {
  const std::size_t coded = huffman_size(text);
  if (coded < text.size()) {
    append_number(out, {0x80, 7}, coded);
    append_huffman(out, text);
  } else {
    append_number(out, {0, 7}, text.size());
    out += text;
  }
}

void append_literal(std::string& out, pattern start, std::size_t name_index, field_view given) {
  append_number(out, start, name_index);
  if (name_index == 0) append_string(out, given.name);
  append_string(out, given.value);
}

std::size_t static_index_of(std::string_view name) {
  for (std::size_t i = 0; i < static_size; ++i) {
    if (static_table[i].name == name) return i + 1;
  }
  return 0;
}

/// A secret in a proxy's table could be guessed from the sizes of blocks (RFC 7541, section 7.1.3).
bool is_guessable_secret(field_view given) {
  return given.name == "authorization" || (given.name == "cookie" && given.value.size() < 20);
}

bool seldom_repeats(std::string_view name) {
  return name == ":path" || name == "content-length" || name == "if-modified-since" ||
         name == "if-none-match";
}

}  // namespace

void encoder::limit_table(std::size_t size) {
  table_.set_capacity(std::min(size, dynamic_table::largest_capacity));
  untold_capacity_ = std::min(table_.capacity(), untold_capacity_.value_or(SIZE_MAX));
  is_repeatable_ = false;
}

std::string_view encoder::encode(std::span<const field_view> fields) {
  block_.clear();
  const std::uint64_t first_new = table_.next_number();
  const std::optional<std::size_t> smallest = std::exchange(untold_capacity_, std::nullopt);
  if (smallest) {
    if (*smallest < table_.capacity()) append_number(block_, new_capacity, *smallest);
    append_number(block_, new_capacity, table_.capacity());
  }
  if (places_.size() < fields.size()) places_.resize(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    place& at = places_[i];
    const bool is_same = at.value == fields[i].value && at.name == fields[i].name;
    if (is_same && table_.has(at.entry)) {
      append_number(block_, indexed, table_.counterpart(at.entry));
    } else if (is_same && !at.bytes.empty()) {
      block_ += at.bytes;
    } else {
      write_anew(at, fields[i]);
    }
  }
  is_repeatable_ = !smallest && table_.next_number() == first_new;
  return block_;
}

void encoder::write_anew(place& at, field_view given) {
  if (at.name != given.name) {
    at.name = given.name;
    at.name_index = static_index_of(given.name);
  }
  at.value = given.value;
  at.entry = no_entry;
  at.bytes.clear();

  // The entries of one name lie together.
  for (std::size_t i = at.name_index; i - 1 < static_size && static_table[i - 1].name == given.name; ++i) {
    if (static_table[i - 1].value != given.value) continue;
    append_number(at.bytes, indexed, i);
    block_ += at.bytes;
    return;
  }
  const bool is_secret = is_guessable_secret(given);
  const bool crowds_out = dynamic_table::cost_of(given.name, given.value) > table_.capacity() * 3 / 4;
  if (is_secret || crowds_out || seldom_repeats(given.name)) {
    append_literal(at.bytes, is_secret ? never_indexed : passing, at.name_index, given);
    block_ += at.bytes;
    return;
  }

  const std::hash<std::string_view> hash;
  std::uint8_t& known = by_hash_[(hash(given.value) + 31 * hash(given.name)) % by_hash_.size()];
  at.entry = table_.next_number() - static_cast<std::uint8_t>(table_.next_number() - known);
  if (table_.has(at.entry) && table_.at(at.entry).value == given.value &&
      table_.at(at.entry).name == given.name) {
    append_number(block_, indexed, table_.counterpart(at.entry));
    return;
  }
  at.entry = table_.next_number();
  known = static_cast<std::uint8_t>(at.entry);
  table_.add(given.name, given.value);
  append_literal(block_, entering, at.name_index, given);
}

}  // namespace cowrk::wire::hpack
