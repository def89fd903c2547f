#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk::detail {

/// A body, and where each of its values lies. A number stays as it was written, so that a long id or a price
/// can be sent back. A body that is not JSON has no values.
struct json_document {
  /// The position of a value among all of them, in the order of the text.
  using position = std::uint32_t;

  /// Up to this size, a thread's parser keeps its memory from one body to the next.
  static constexpr std::size_t small_size = 65536;

  /// Text whose arrays and objects are nested more deeply counts as no JSON.
  static constexpr unsigned deepest = 256;

  /// Replaces what it held, and uses the same memory again.
  void parse(std::string_view body) { parse_at(body, {}); }
  /// The same, but it then holds only the value at that JSON Pointer, if there is one. It is quicker, since
  /// it checks little of the text around that value, and takes the first of a repeated key.
  void parse_at(std::string_view body, std::string_view pointer);
  [[nodiscard]] bool holds(std::string_view body) const;

  [[nodiscard]] std::optional<position> find(std::string_view pointer) const;
  /// Compact JSON text.
  [[nodiscard]] std::string text_of(position value) const;
  /// A string's content, nothing for null, and otherwise the text.
  [[nodiscard]] std::string string_of(position value) const;
  /// A string's content with its escapes, without a copy.
  [[nodiscard]] std::string_view raw_string_of(position string) const {
    return token(string).substr(1, nodes_[string].extent - 2);
  }
  [[nodiscard]] std::optional<double> number_of(position value) const;

  [[nodiscard]] bool is_array(position value) const { return first_char(value) == '['; }
  [[nodiscard]] bool is_object(position value) const { return first_char(value) == '{'; }
  [[nodiscard]] bool is_string(position value) const { return first_char(value) == '"'; }
  [[nodiscard]] bool is_null(position value) const { return first_char(value) == 'n'; }
  /// Where it starts in the body.
  [[nodiscard]] std::size_t offset_of(position value) const { return nodes_[value].start - 1; }
  /// The items of an array. Any other value has none.
  [[nodiscard]] std::vector<position> items(position array) const;
  /// Calls `visit(item)` for each of them.
  template <class Visit>
  void for_each_item(position array, Visit visit) const {
    for (position each = array + 1; is_array(array) && each < nodes_[array].extent; each = after(each))
      visit(each);
  }
  /// The keys and values of an object. Any other value has none.
  [[nodiscard]] std::vector<std::pair<std::string, position>> members(position object) const;
  /// Calls `visit(key, value)` for each of them, without a copy. The key keeps its escapes.
  template <class Visit>
  void for_each_member(position object, Visit visit) const {
    for (position key = object + 1; is_object(object) && key < nodes_[object].extent; key = after(key + 1))
      visit(raw_string_of(key), key + 1);
  }
  /// The last of that name.
  [[nodiscard]] std::optional<position> member(position object, std::string_view name) const;

  /// For text that is not JSON: how far it can be read.
  static std::size_t offset_of_fault(std::string_view text);
  static bool is_too_deep(std::string_view text);

 private:
  class builder;

  /// A value or a key. An array's items follow it, and so do an object's keys and values in turn.
  struct node {
    std::uint32_t start;
    /// For an array or an object, the position after all that it holds. Otherwise, the length of its text.
    std::uint32_t extent;
  };

  /// Where every `shortcut_gap`th item of an array is, so that a loop over the items takes linear time.
  struct shortcut {
    position array;
    position item;
  };
  static constexpr std::size_t shortcut_gap = 32;

  /// Takes the first segment off a JSON Pointer, with its escapes.
  static std::string_view take_segment(std::string_view& pointer);
  /// Nothing if an escape is malformed.
  static std::optional<std::string> name_in(std::string_view segment);
  static std::optional<std::size_t> index_in(std::string_view segment);

  [[nodiscard]] char first_char(position value) const { return text_[nodes_[value].start]; }
  [[nodiscard]] bool is_container(position value) const {
    return first_char(value) == '[' || first_char(value) == '{';
  }
  [[nodiscard]] position after(position value) const {
    return is_container(value) ? nodes_[value].extent : value + 1;
  }
  [[nodiscard]] std::string_view token(position scalar) const {
    return {text_.data() + nodes_[scalar].start, nodes_[scalar].extent};
  }
  [[nodiscard]] std::optional<position> item(position array, std::string_view digits) const;
  void append_text(std::string& out, position value) const;
  void append_members(std::string& out, position object) const;

  std::string text_;
  std::size_t body_size_ = 0;
  bool has_escapes_ = false;
  std::vector<node> nodes_;
  std::vector<shortcut> shortcuts_;
};

}  // namespace cowrk::detail
