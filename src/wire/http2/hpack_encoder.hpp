#pragma once

#include <optional>
#include <span>
#include <vector>

#include "wire/field_view.hpp"
#include "wire/http2/hpack_table.hpp"

namespace cowrk::wire::hpack {

/// Writes the field blocks of one connection. A request is mostly like the one before it, so each place in
/// the list remembers how its last field was written, and only a field that differs is encoded.
class encoder {
 public:
  /// The block lasts until the next call.
  std::string_view encode(std::span<const field_view> fields);
  /// The last block, if it would be the same for the same fields again; otherwise empty.
  [[nodiscard]] std::string_view repeatable() const noexcept {
    return is_repeatable_ ? block_ : std::string_view();
  }
  /// The server has said how large its table may be.
  void limit_table(std::size_t size);

 private:
  static constexpr std::uint64_t no_entry = UINT64_MAX;

  struct place {
    std::string name;
    std::string value;
    /// Of the name's first entry in the static table, or zero.
    std::size_t name_index = 0;
    /// Its number, if the field is in the dynamic table.
    std::uint64_t entry = no_entry;
    /// If it is not, its encoding.
    std::string bytes;
  };

  void write_anew(place& at, field_view given);

  std::string block_;
  bool is_repeatable_ = false;
  /// The smallest capacity since the last block, if the server is yet to be told of a change.
  std::optional<std::size_t> untold_capacity_;
  std::vector<place> places_;
  /// By a field's hash, the low bits of its entry's number. A clash only costs a second entry.
  std::array<std::uint8_t, 512> by_hash_{};
  dynamic_table table_;
};

}  // namespace cowrk::wire::hpack
