#pragma once

#include <array>
#include <string>

#include "wire/field_kind.hpp"

// The two tables of HPACK (RFC 7541), which share one range of indexes.
namespace cowrk::wire::hpack {

struct field {
  std::string_view name;
  std::string_view value;
  field_kind kind = field_kind::plain;
  /// Whether its value has a control character other than a tab.
  bool has_control = false;
};

inline constexpr std::size_t static_size = 61;
/// Index 1 comes first.
extern const std::array<field, static_size> static_table;

/// The latest fields of one direction of a connection. Each has a number, which counts from zero and never
/// changes, where its index changes with every newer field.
class dynamic_table {
 public:
  /// What a connection starts with. cowrk neither asks for nor uses more.
  static constexpr std::size_t largest_capacity = 4096;
  static constexpr std::size_t cost_of(std::string_view name, std::string_view value) {
    return name.size() + value.size() + overhead;
  }

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  void set_capacity(std::size_t capacity);

  /// The name may lie in this table and then move, so this gives it back. A field that is larger than the
  /// table empties it.
  std::string_view add(std::string_view name, std::string_view value, field_kind kind = field_kind::plain,
                       bool has_control = false);

  [[nodiscard]] std::size_t count() const noexcept { return next_ - oldest_; }
  [[nodiscard]] std::uint64_t next_number() const noexcept { return next_; }
  [[nodiscard]] bool has(std::uint64_t number) const noexcept { return number - oldest_ < count(); }
  /// Turns a number into an index, and an index into a number.
  [[nodiscard]] std::uint64_t counterpart(std::uint64_t of) const noexcept {
    return static_size + next_ - of;
  }
  /// The views last until the next `add`.
  [[nodiscard]] field at(std::uint64_t number) const noexcept {
    const entry& found = entries_[number % entries_.size()];
    const char* const name = text_.data() + found.start;
    return {
        {name, found.name_size}, {name + found.name_size, found.value_size}, found.kind, found.has_control};
  }

 private:
  static constexpr std::size_t overhead = 32;

  struct entry {
    std::uint16_t start;
    std::uint16_t name_size;
    std::uint16_t value_size;
    field_kind kind;
    bool has_control;
  };

  void evict_down_to(std::size_t size);
  void make_room(std::size_t size);

  std::uint64_t oldest_ = 0;
  std::uint64_t next_ = 0;
  std::size_t size_ = 0;
  std::size_t capacity_ = largest_capacity;
  /// The entries' names and values, from the oldest on, up to `text_end_`.
  std::string text_;
  std::size_t text_end_ = 0;
  std::array<entry, largest_capacity / overhead> entries_{};
};

}  // namespace cowrk::wire::hpack
