#pragma once

#include <array>

#include "text/json_document.hpp"

namespace cowrk {

/// A value of a document, or the lack of one. Whatever is asked of the wrong kind of value is empty.
class json_value {
 public:
  json_value() = default;
  explicit json_value(const detail::json_document& document) : json_value(&document, document.find("")) {}

  /// False also for null.
  explicit operator bool() const { return at_ && !document_->is_null(*at_); }
  json_value operator[](std::string_view name) const {
    return {document_, at_ ? document_->member(*at_, name) : std::nullopt};
  }
  /// Those members, in one pass. It misses a name that is written with escapes.
  template <class... Names>
  [[nodiscard, gnu::always_inline]] std::array<json_value, sizeof...(Names)> pick(
      const Names&... names) const {
    std::array<json_value, sizeof...(Names)> found;
    for_each_member([&](std::string_view key, json_value value) {
      json_value* place = found.data();
      ((key == names ? void(*place++ = value) : void(++place)), ...);
    });
    return found;
  }

  [[nodiscard]] bool is_object() const { return at_ && document_->is_object(*at_); }
  [[nodiscard]] bool is_array() const { return at_ && document_->is_array(*at_); }
  [[nodiscard]] bool is_string() const { return at_ && document_->is_string(*at_); }
  [[nodiscard]] std::string string() const {
    return at_ && is_string() ? document_->string_of(*at_) : std::string();
  }
  /// For a name that needs no escapes.
  [[nodiscard]] std::string_view word() const {
    return at_ && is_string() ? document_->raw_string_of(*at_) : std::string_view();
  }
  /// Compact JSON text.
  [[nodiscard]] std::string json() const { return at_ ? document_->text_of(*at_) : std::string(); }
  /// A whole number that is not negative.
  [[nodiscard]] std::optional<std::uint32_t> count() const {
    const double number = at_ ? document_->number_of(*at_).value_or(-1) : -1;
    if (number < 0 || number > UINT32_MAX) return std::nullopt;
    return static_cast<std::uint32_t>(number);
  }

  template <class Visit>
  void for_each_item(Visit visit) const {
    if (at_) document_->for_each_item(*at_, [&](position item) { visit(json_value(document_, item)); });
  }
  /// Calls `visit(key, value)`. The key keeps its escapes.
  template <class Visit>
  void for_each_member(Visit visit) const {
    if (!at_) return;
    document_->for_each_member(
        *at_, [&](std::string_view key, position value) { visit(key, json_value(document_, value)); });
  }

 private:
  using position = detail::json_document::position;

  json_value(const detail::json_document* document, std::optional<position> at)
      : document_(document), at_(at) {}

  const detail::json_document* document_ = nullptr;
  std::optional<position> at_;
};

}  // namespace cowrk
