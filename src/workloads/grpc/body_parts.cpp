#include "workloads/grpc/body_parts.hpp"

#include <map>
#include <unordered_map>

#include "text/json_document.hpp"
#include "text/strings.hpp"
#include "wire/grpc/frames.hpp"
#include "workloads/grpc/field_value.hpp"

namespace cowrk::grpc {
namespace {

using json_position = detail::json_document::position;
using shared_field = std::shared_ptr<const wire::grpc_field>;
using field_shape = wire::grpc_field::shape;

/// One occurrence of a field on the wire.
struct encoded_field {
  std::string_view whole;
  std::string_view value;
};
using encoded_fields = std::map<std::uint32_t, std::vector<encoded_field>>;

/// Thrown where the JSON and its bytes cannot be matched.
struct no_match {};

void expect(bool holds) {
  if (!holds) throw no_match{};
}

/// Takes one field off `bytes`, and gives its tag.
std::uint64_t take_field(std::string_view& bytes, std::string_view& value) {
  std::uint64_t tag = 0;
  expect(wire::take_varint(bytes, tag));
  const auto type = static_cast<wire::wire_type>(tag & 7U);
  if (type == wire::wire_type::group) {
    // Its end has the next tag. It is never taken apart, so it gets no value.
    while (take_field(bytes, value) != tag + 1) {
    }
    value = {};
  } else if (type != wire::wire_type::end_of_group) {
    expect(wire::take_value(bytes, type, value));
  }
  return tag;
}

encoded_fields fields_in(std::string_view bytes) {
  encoded_fields found;
  while (!bytes.empty()) {
    encoded_field each{bytes};
    const std::uint64_t tag = take_field(bytes, each.value);
    each.whole.remove_suffix(bytes.size());
    found[static_cast<std::uint32_t>(tag >> 3U)].push_back(each);
  }
  return found;
}

std::string tag_of(const wire::grpc_field& field, wire::wire_type type) {
  std::string tag;
  wire::append_varint(tag, std::uint64_t{field.number} << 3U | static_cast<unsigned>(type));
  return tag;
}

void add_constant(std::vector<body_part>& parts, std::string_view bytes) {
  if (parts.empty() || parts.back().is != body_part::kind::constant) parts.emplace_back();
  parts.back().bytes += bytes;
}

/// Walks through JSON and its encoding side by side.
class part_finder {
 public:
  part_finder(const wire::grpc_method& method, const std::vector<text_range>& holes)
      : method_(method), holes_(holes) {}

  std::vector<body_part> find(std::string_view json, std::string_view body) {
    std::vector<body_part> messages;
    wire::grpc_reader reader;
    for (; !trim(json.substr(start_)).empty(); start_ += text_.size()) {
      text_ = json.substr(start_, detail::json_document::offset_of_fault(json.substr(start_)));
      document_.parse(text_);
      const std::optional<json_position> whole = document_.find("");
      if (!whole) throw no_match{};
      varying_.clear();
      mark(*whole);
      const bool is_list = method_.takes_stream && document_.is_array(*whole);
      for (const json_position each : is_list ? document_.items(*whole) : std::vector{*whole}) {
        std::string bytes;
        const result<bool> is_whole = reader.read(body, &bytes);
        expect(is_whole && *is_whole);
        messages.push_back({body_part::kind::nested, {}, message_parts("", each, bytes)});
      }
    }
    expect(next_hole_ == holes_.size());
    return messages;
  }

 private:
  using member_list = std::vector<std::pair<std::string, json_position>>;

  /// Each is looked up once, since an enum's has all of its values.
  const shared_field& field_of(const std::string& type, const std::string& member) {
    shared_field& known = fields_[{type, member}];
    if (known) return known;
    std::optional<wire::grpc_field> found = method_.request_field(type, member);
    if (!found) throw no_match{};
    return known = std::make_shared<const wire::grpc_field>(std::move(*found));
  }

  [[nodiscard]] std::string_view text_of(json_position scalar) const {
    const std::size_t size = document_.is_string(scalar) ? document_.raw_string_of(scalar).size() + 2
                                                         : document_.text_of(scalar).size();
    return text_.substr(document_.offset_of(scalar), size);
  }

  /// Notes the values that hold a placeholder. One in a key, or for a whole object, is never reached.
  void mark(json_position value) {
    const std::size_t first = next_hole_;
    document_.for_each_item(value, [&](json_position item) { mark(item); });
    document_.for_each_member(value, [&](std::string_view /*key*/, json_position member) { mark(member); });
    if (!document_.is_array(value) && !document_.is_object(value)) {
      const std::size_t start = start_ + document_.offset_of(value);
      const std::size_t end = start + text_of(value).size();
      while (next_hole_ < holes_.size() && holes_[next_hole_].start >= start && holes_[next_hole_].end <= end)
        ++next_hole_;
    }
    if (next_hole_ > first) varying_[value] = {first, next_hole_ - 1};
  }

  std::vector<body_part> message_parts(const std::string& type, json_position object,
                                       std::string_view bytes) {
    if (!varying_.contains(object)) return {{body_part::kind::constant, std::string(bytes)}};
    expect(document_.is_object(object));
    return member_parts(type, document_.members(object), bytes, true);
  }

  /// In the order of the fields' numbers, as the library writes them.
  std::vector<body_part> member_parts(const std::string& type, const member_list& members,
                                      std::string_view bytes, bool takes_null) {
    encoded_fields encoded = fields_in(bytes);
    std::map<std::uint32_t, std::pair<shared_field, json_position>> given;
    for (const auto& [name, value] : members) {
      const shared_field& field = field_of(type, name);
      expect(given.try_emplace(field->number, field, value).second);
      encoded[field->number];
    }
    std::vector<body_part> parts;
    for (const auto& [number, occurrences] : encoded) {
      const auto found = given.find(number);
      if (found != given.end() && varying_.contains(found->second.second)) {
        add_field(parts, found->second.first, found->second.second, occurrences, takes_null);
        continue;
      }
      for (const encoded_field& each : occurrences) add_constant(parts, each.whole);
    }
    return parts;
  }

  void add_field(std::vector<body_part>& parts, const shared_field& field, json_position value,
                 const std::vector<encoded_field>& occurrences, bool takes_null) {
    if (field->is == field_shape::packed_list) {
      parts.push_back(nested(field, packed_parts(field, value)));
    } else if (field->is == field_shape::map) {
      const member_list entries = document_.members(value);
      expect(!entries.empty() && entries.size() == occurrences.size());
      for (std::size_t i = 0; i < entries.size(); ++i)
        add_holder(parts, field, entries[i].second, occurrences[i]);
    } else if (field->is == field_shape::wrapper) {
      expect(occurrences.size() == 1);
      add_holder(parts, field, value, occurrences[0]);
    } else if (field->is == field_shape::list || field->holds == wire::grpc_field::type::message) {
      const auto items = field->is == field_shape::list ? document_.items(value) : std::vector{value};
      expect(!items.empty() && items.size() == occurrences.size());
      for (std::size_t i = 0; i < items.size(); ++i) add_item(parts, field, items[i], occurrences[i]);
    } else {
      parts.push_back(value_part(field, value));
      parts.back().takes_null = takes_null && field->takes_null;
    }
  }

  /// A message of which JSON shows only the `value`.
  void add_holder(std::vector<body_part>& parts, const shared_field& field, json_position value,
                  const encoded_field& encoded) {
    if (varying_.contains(value)) {
      parts.push_back(
          nested(field, member_parts(field->message_type, {{"value", value}}, encoded.value, false)));
    } else {
      add_constant(parts, encoded.whole);
    }
  }

  void add_item(std::vector<body_part>& parts, const shared_field& field, json_position item,
                const encoded_field& encoded) {
    // The library flattens an inner list and drops a null, so the items would not line up.
    expect(!document_.is_array(item) && !document_.is_null(item));
    if (!varying_.contains(item)) {
      add_constant(parts, encoded.whole);
    } else if (field->holds == wire::grpc_field::type::message) {
      parts.push_back(nested(field, message_parts(field->message_type, item, encoded.value)));
    } else {
      parts.push_back(value_part(field, item));
    }
  }

  std::vector<body_part> packed_parts(const shared_field& field, json_position list) {
    expect(document_.is_array(list));
    std::vector<body_part> parts;
    for (const json_position item : document_.items(list)) {
      if (varying_.contains(item)) {
        parts.push_back(value_part(field, item));
        parts.back().bytes.clear();
        continue;
      }
      std::string bytes;
      expect(!document_.is_array(item) && !document_.is_object(item) &&
             append_value(bytes, *field, text_of(item)));
      add_constant(parts, bytes);
    }
    return parts;
  }

  static body_part nested(const shared_field& field, std::vector<body_part> inner) {
    return {body_part::kind::nested, tag_of(*field, wire::wire_type::with_length), std::move(inner)};
  }

  /// A null may hide that two members of one oneof are set, which the library would refuse.
  [[nodiscard]] body_part value_part(const shared_field& field, json_position value) const {
    expect(!document_.is_array(value) && !document_.is_object(value) && !document_.is_null(value));
    const auto [first, last] = varying_.at(value);
    const std::size_t start = start_ + document_.offset_of(value);
    return {.is = body_part::kind::value,
            .bytes = tag_of(*field, wire::wire_type_of(field->holds)),
            .field = field,
            .first_hole = first,
            .before = holes_[first].start - start,
            .last_hole = last,
            .after = start + text_of(value).size() - holes_[last].end};
  }

  const wire::grpc_method& method_;
  const std::vector<text_range>& holes_;
  std::map<std::pair<std::string, std::string>, shared_field> fields_;
  std::size_t next_hole_ = 0;
  /// The document, its text, and where that starts in the whole JSON.
  detail::json_document document_;
  std::string_view text_;
  std::size_t start_ = 0;
  /// The first and the last hole in each value that has any.
  std::unordered_map<json_position, std::pair<std::size_t, std::size_t>> varying_;
};

}  // namespace

std::vector<body_part> find_parts(const wire::grpc_method& method, std::string_view json,
                                  const std::vector<text_range>& holes, std::string_view body) {
  try {
    return part_finder(method, holes).find(json, body);
  } catch (const no_match&) {
    return {};
  }
}

}  // namespace cowrk::grpc
