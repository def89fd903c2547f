// Checks that a body is JSON, and notes where its values are.

#include <simdjson.h>

#include <algorithm>

#include "core/errors.hpp"
#include "text/json_document.hpp"
#include "text/json_literal.hpp"
#include "text/strings.hpp"

namespace cowrk::detail {
namespace {

namespace ondemand = simdjson::ondemand;

// The body is parsed as the first item of an array. A lone number is then a value like any other, and the
// second item shows where the body's value must end.
constexpr std::string_view before_body = "[";
constexpr std::string_view after_body = ",0]";

}  // namespace

/// The on-demand parser checks only what it is asked for, so this visits everything. It converts no number,
/// and unescapes only the strings that have an escape.
class json_document::builder {
 public:
  explicit builder(json_document& target)
      : target_(target), text_(target.text_.data()), end_(text_ + before_body.size() + target.body_size_) {}

  bool read(ondemand::parser& parser, std::string_view pointer) {
    ondemand::document whole;
    const std::size_t size = before_body.size() + target_.body_size_ + after_body.size();
    const simdjson::error_code problem = parser.iterate(text_, size, target_.text_.size()).get(whole);
    if (problem == simdjson::MEMALLOC) fail("out of memory for {} bytes of JSON", target_.body_size_);
    ondemand::array items;
    if (problem != simdjson::SUCCESS || failed(whole.get_array().get(items))) return false;
    for (auto item : items) {
      ondemand::value value;
      if (failed(item.get(value))) return false;
      if (!target_.nodes_.empty()) return value.raw_json_token().data() == end_ + 1;
      if (!pointer.empty()) return is_closed() && follow(value, pointer, 0);
      if (!add(value, 0)) return false;
    }
    return false;
  }

 private:
  static bool failed(simdjson::error_code code) { return code != simdjson::SUCCESS; }

  /// Whether the body ends with the bracket that it starts with, as one that was cut off seldom does.
  [[nodiscard]] bool is_closed() const {
    const std::string_view body = trim({text_ + before_body.size(), end_});
    return body.ends_with(body.starts_with('[') ? ']' : '}');
  }

  [[nodiscard]] position next_position() const { return static_cast<position>(target_.nodes_.size()); }

  void note(const char* start, std::size_t size) {
    node& added = target_.nodes_.emplace_back();
    added.start = static_cast<std::uint32_t>(start - text_);
    added.extent = static_cast<std::uint32_t>(size);
  }

  [[nodiscard]] bool has_escape(std::string_view text) const {
    return target_.has_escapes_ && text.find('\\') != std::string_view::npos;
  }

  /// Adds what is at `pointer` in that value. Gives false if nothing is.
  bool follow(ondemand::value& value, std::string_view pointer, unsigned depth) {
    if (pointer.empty()) return add(value, depth);
    const char* const start = value.raw_json_token().data();
    if (start >= end_ || depth >= deepest) return false;
    const std::string_view segment = take_segment(pointer);
    if (*start == '{') return follow_member(value, name_in(segment), pointer, depth + 1);
    return *start == '[' && follow_item(value, index_in(segment), pointer, depth + 1);
  }

  bool follow_item(ondemand::value& value, std::optional<std::size_t> index, std::string_view rest,
                   unsigned depth) {
    ondemand::array items;
    if (failed(value.get_array().get(items))) return false;
    std::size_t count = 0;
    for (auto item : items) {
      if (failed(item.error())) break;
      if (count++ == index) return follow(item.value_unsafe(), rest, depth);
    }
    return false;
  }

  bool follow_member(ondemand::value& value, const std::optional<std::string>& name, std::string_view rest,
                     unsigned depth) {
    ondemand::object members;
    if (failed(value.get_object().get(members))) return false;
    for (auto member : members) {
      if (failed(member.error())) return false;
      ondemand::field& field = member.value_unsafe();
      std::string_view key = quoted_key(field);
      key = key.substr(1, key.size() - 2);
      if (has_escape(key) && failed(field.unescaped_key().get(key))) return false;
      if (key == name) return follow(field.value(), rest, depth);
    }
    return false;
  }

  static std::string_view quoted_key(ondemand::field& field) {
    // Only a colon and blanks lie between a key's closing quote and its value.
    const char* start = field.key().raw() - 1;
    const char* end = field.value().raw_json_token().data();
    while (end[-1] != '"') --end;
    return {start, static_cast<std::size_t>(end - start)};
  }

  bool add(ondemand::value& value, unsigned depth) {
    std::string_view text = value.raw_json_token();
    if (text.data() >= end_) return false;
    if (text.front() == '[' || text.front() == '{') return add_container(value, &text.front(), depth + 1);
    while (text.back() == ' ' || text.back() == '\n' || text.back() == '\r' || text.back() == '\t')
      text.remove_suffix(1);
    note(text.data(), text.size());
    if (text.front() != '"') return is_json_literal(text);
    return !failed(has_escape(text) ? value.get_string().error() : value.get_raw_json_string().error());
  }

  bool add_container(ondemand::value& value, const char* start, unsigned depth) {
    const position own = next_position();
    note(start, 0);
    if (depth > deepest || !(*start == '[' ? add_items(value, own, depth) : add_members(value, depth)))
      return false;
    target_.nodes_[own].extent = next_position();
    return true;
  }

  bool add_items(ondemand::value& value, position own, unsigned depth) {
    ondemand::array items;
    if (failed(value.get_array().get(items))) return false;
    std::size_t count = 0;
    for (auto item : items) {
      if (count > 0 && count % shortcut_gap == 0) target_.shortcuts_.push_back({own, next_position()});
      ++count;
      if (failed(item.error()) || !add(item.value_unsafe(), depth)) return false;
    }
    return true;
  }

  bool add_members(ondemand::value& value, unsigned depth) {
    ondemand::object members;
    if (failed(value.get_object().get(members))) return false;
    for (auto member : members) {
      if (failed(member.error())) return false;
      ondemand::field& field = member.value_unsafe();
      const std::string_view key = quoted_key(field);
      note(key.data(), key.size());
      if (has_escape(key) && failed(field.unescaped_key().error())) return false;
      if (!add(field.value(), depth)) return false;
    }
    return true;
  }

  json_document& target_;
  const char* text_;
  /// Of the body.
  const char* end_;
};

bool json_document::holds(std::string_view body) const {
  return !text_.empty() && body == std::string_view(text_).substr(before_body.size(), body_size_);
}

void json_document::parse_at(std::string_view body, std::string_view pointer) {
  text_.reserve(before_body.size() + body.size() + after_body.size() + simdjson::SIMDJSON_PADDING);
  text_.assign(before_body).append(body).append(after_body).append(simdjson::SIMDJSON_PADDING, ' ');
  body_size_ = body.size();
  has_escapes_ = body.find('\\') != std::string_view::npos;
  nodes_.clear();
  shortcuts_.clear();

  thread_local ondemand::parser lasting;
  std::optional<ondemand::parser> passing;
  try {
    if (!builder(*this).read(body.size() <= small_size ? lasting : passing.emplace(), pointer))
      nodes_.clear();
  } catch (...) {
    text_.clear();
    throw;
  }
  std::sort(shortcuts_.begin(), shortcuts_.end(), [](const shortcut& a, const shortcut& b) {
    return std::pair(a.array, a.item) < std::pair(b.array, b.item);
  });
}

}  // namespace cowrk::detail
