#include "modules/protobuf/rewriter.hpp"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/unknown_field_set.h>

#include <random>
#include <tuple>

#include "modules/protobuf/depth_limits.hpp"
#include "modules/protobuf/plain_form.hpp"
#include "text/strings.hpp"
#include "wire/grpc/schema.hpp"

namespace cowrk::protobuf {
namespace {

int count_of(const pb::Message& message, const pb::FieldDescriptor& field) {
  const pb::Reflection& access = *message.GetReflection();
  return field.is_repeated() ? access.FieldSize(message, &field)
                             : static_cast<int>(access.HasField(message, &field));
}

pb::Message& item_of(pb::Message& message, const pb::FieldDescriptor& field, int index) {
  const pb::Reflection& access = *message.GetReflection();
  return field.is_repeated() ? *access.MutableRepeatedMessage(&message, &field, index)
                             : *access.MutableMessage(&message, &field);
}

/// The parser has put each group among the unknown fields. This moves them to their own, and drops the rest.
bool read_groups(pb::Message& message, const linked_types& types) {
  const pb::Reflection& access = *message.GetReflection();
  if (access.GetUnknownFields(message).empty()) return true;
  pb::UnknownFieldSet unknown;
  unknown.Swap(access.MutableUnknownFields(&message));
  for (int i = 0; i < unknown.field_count(); ++i) {
    const pb::FieldDescriptor* field = message.GetDescriptor()->FindFieldByNumber(unknown.field(i).number());
    if (unknown.field(i).type() != pb::UnknownField::TYPE_GROUP || field == nullptr ||
        !types.is_group(*field))
      continue;
    pb::Message* item =
        field->is_repeated() ? access.AddMessage(&message, field) : access.MutableMessage(&message, field);
    if (!item->MergeFromString(bytes_of(unknown.field(i).group()))) return false;
  }
  return true;
}

bool write_groups(pb::Message& message, const pb::FieldDescriptor& field) {
  const pb::Reflection& access = *message.GetReflection();
  for (int i = 0; i < count_of(message, field); ++i) {
    pb::UnknownFieldSet& group = *access.MutableUnknownFields(&message)->AddGroup(field.number());
    if (!group.ParseFromString(item_of(message, field, i).SerializeAsString())) return false;
  }
  access.ClearField(&message, &field);
  return true;
}

bool set_to_zero(pb::Message& message, const pb::FieldDescriptor& field) {
  if (field.message_type() != nullptr)
    return message.GetReflection()->MutableMessage(&message, &field) != nullptr;
  const bool is_text = field.cpp_type() == pb::FieldDescriptor::CPPTYPE_STRING;
  return pb::TextFormat::ParseFieldValueFromString(is_text ? "''" : "0", &field, &message);
}

/// The mapping would show a default of bytes with C's escapes in it, and an infinite one as zero.
void spell_out_default(pb::Message& message, const pb::FieldDescriptor& field, const pb::Field& described) {
  if (!has_misread_default(described) || field.is_repeated() || count_of(message, field) > 0) return;
  if (described.kind() == pb::Field::TYPE_BYTES) {
    message.GetReflection()->SetString(&message, &field, described.default_value());
  } else {
    std::ignore = pb::TextFormat::ParseFieldValueFromString(described.default_value(), &field, &message);
  }
}

/// A string of proto2 may hold any bytes. The mapping would drop those that are not UTF-8, and some more.
void mend_text(pb::Message& message, const pb::FieldDescriptor& field, const pb::Field& described) {
  if (described.kind() != pb::Field::TYPE_STRING || field.type() != pb::FieldDescriptor::TYPE_BYTES) return;
  const pb::Reflection& access = *message.GetReflection();
  for (int i = 0; i < count_of(message, field); ++i) {
    if (field.is_repeated()) {
      access.SetRepeatedString(&message, &field, i, valid_utf8(access.GetRepeatedString(message, &field, i)));
    } else {
      access.SetString(&message, &field, valid_utf8(access.GetString(message, &field)));
    }
  }
}

}  // namespace

const std::string& rewriter::mark() {
  static const std::string text = fmt::format("/any{}x{}x", std::random_device()(), std::random_device()());
  return text;
}

std::optional<std::string> rewriter::rewrite(std::string_view bytes, const linked_types& types,
                                             unsigned depth) {
  if (is_plain(bytes, types, depth)) return std::string(bytes);
  const std::unique_ptr<pb::Message> message = types.new_root();
  if (!message->ParseFromString(std::string(bytes)) || !adjust(*message, types, depth)) return std::nullopt;
  return message->SerializeAsString();
}

bool rewriter::adjust(pb::Message& message, const linked_types& types, unsigned depth) {
  if (depth > deepest_nesting || !read_groups(message, types)) return false;
  const pb::Descriptor& shape = *message.GetDescriptor();
  const pb::Type& type = types.type_of(shape);
  if (type.name() == any_type_name) return adjust_any(message, depth);
  for (int i = 0; i < shape.field_count(); ++i) {
    const pb::FieldDescriptor& field = *shape.field(i);
    if (type.fields(i).cardinality() == pb::Field::CARDINALITY_REQUIRED && count_of(message, field) == 0) {
      absent_field = fmt::format("{}.{}", type.name(), type.fields(i).name());
      return false;
    }
    // A server may leave out a map's key or value that is zero, and the mapping would drop that entry.
    if (is_map_entry(type) && count_of(message, field) == 0 && !set_to_zero(message, field)) return false;
    if (goal_ == toward::json) {
      spell_out_default(message, field, type.fields(i));
      mend_text(message, field, type.fields(i));
    }
    if (field.message_type() != nullptr && !adjust_field(message, field, types, depth)) return false;
  }
  return true;
}

bool rewriter::adjust_field(pb::Message& message, const pb::FieldDescriptor& field, const linked_types& types,
                            unsigned depth) {
  for (int i = 0; i < count_of(message, field); ++i) {
    if (!adjust(item_of(message, field, i), types, depth + 1)) return false;
  }
  return goal_ == toward::json || !types.is_group(field) || write_groups(message, field);
}

bool rewriter::adjust_any(pb::Message& any, unsigned depth) {
  const pb::Reflection& access = *any.GetReflection();
  const std::string url = access.GetString(any, any.GetDescriptor()->field(0));
  const pb::FieldDescriptor* value = any.GetDescriptor()->field(1);
  std::optional<std::string> content = access.GetString(any, value);
  if (url.empty() && (content->empty() || goal_ == toward::wire)) return content->empty();
  const linked_types* types = others_->find(wire::type_name_in(url));
  if (types != nullptr) content = rewrite(*content, *types, depth + 1);
  if (!content) return false;
  if (goal_ == toward::wire) {
    access.SetString(&any, value, std::move(*content));
    return true;
  }
  access.SetString(&any, any.GetDescriptor()->field(0), url + mark() + std::to_string(contents.size()));
  access.ClearField(&any, value);
  contents.push_back({std::string(wire::type_name_in(url)), types, std::move(*content)});
  return true;
}

}  // namespace cowrk::protobuf
