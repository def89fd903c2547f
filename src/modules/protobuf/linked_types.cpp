#include "modules/protobuf/linked_types.hpp"

#include <google/protobuf/text_format.h>
#include <google/protobuf/wrappers.pb.h>

#include <algorithm>

#include "core/errors.hpp"
#include "modules/protobuf/depth_limits.hpp"

namespace cowrk::protobuf {
namespace {

using field_proto = pb::FieldDescriptorProto;

bool is_repeated(const field_proto& field) { return field.label() == field_proto::LABEL_REPEATED; }

/// The library's JSON mapping takes these fields for granted.
bool describes_map_entry(const type_definition& type) {
  const auto& fields = type.message.field();
  const auto has = [&](int index, std::string_view name) {
    return fields[index].number() == index + 1 && fields[index].name() == name && !is_repeated(fields[index]);
  };
  return type.message.options().map_entry() && fields.size() == 2 && has(0, "key") && has(1, "value");
}

/// protoc writes it into a descriptor set, but servers often leave it out.
std::string json_name_of(const field_proto& field) {
  if (!field.json_name().empty()) return field.json_name();
  std::string name;
  char previous = 0;
  for (const char c : field.name()) {
    if (c != '_') name += previous == '_' && c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    previous = c;
  }
  return name;
}

/// That of bytes is described with C's escapes.
std::string default_of(const field_proto& field) {
  pb::BytesValue plain;
  const bool is_escaped = field.type() == field_proto::TYPE_BYTES && field.has_default_value() &&
                          pb::TextFormat::ParseFromString("value: \"" + field.default_value() + '"', &plain);
  return is_escaped ? plain.value() : field.default_value();
}

std::string shape_name(std::size_t position) { return fmt::format("M{}", position); }

}  // namespace

class linked_types::builder {
 public:
  builder(linked_types& linked, const type_index& index, const type_index::fetcher& fetch)
      : linked_(linked), index_(index), fetch_(fetch) {}

  /// Gives the file of the shapes.
  pb::FileDescriptorProto build(const type_definition& root) {
    if (root.enumeration) fail("{} is an enum, and no message", root.full_name);
    pb::FileDescriptorProto file;
    file.set_name("shapes");
    file.set_syntax("proto3");
    position_of(root);
    for (std::size_t position = 0; position < found_.size(); ++position) {
      if (found_.size() > most_types)
        fail("{} uses more than {} types of messages", root.full_name, most_types);
      add_message(position, *file.add_message_type());
    }
    return file;
  }

 private:
  std::size_t position_of(const type_definition& message) {
    const auto [place, is_new] = linked_.positions_.emplace(message.full_name, found_.size());
    if (is_new) found_.push_back(&message);
    return place->second;
  }

  void add_message(std::size_t position, pb::DescriptorProto& shape) {
    const type_definition& message = *found_[position];
    if (!message.scope.problem().empty())
      fail("the type {} cannot be used: {}", message.full_name, message.scope.problem());
    shape.set_name(shape_name(position));
    pb::Type& type = linked_.messages_.emplace_back();
    type.set_name(message.full_name);
    type.set_syntax(pb::SYNTAX_PROTO3);
    if (describes_map_entry(message)) {
      pb::BoolValue yes;
      yes.set_value(true);
      pb::Option& option = *type.add_options();
      option.set_name("map_entry");
      option.mutable_value()->set_type_url(url_of("google.protobuf.BoolValue"));
      option.mutable_value()->set_value(yes.SerializeAsString());
    }
    for (const pb::OneofDescriptorProto& oneof : message.message.oneof_decl()) {
      type.add_oneofs(oneof.name());
      add_oneof(shape);
    }
    for (const field_proto& field : message.message.field()) add_field(message, field, type, shape);
    const auto is_special = [](const pb::Field& field) {
      return field.cardinality() == pb::Field::CARDINALITY_REQUIRED || has_misread_default(field);
    };
    if (type.name() == any_type_name || std::any_of(type.fields().begin(), type.fields().end(), is_special))
      linked_.always_rewritten_.insert(static_cast<int>(position));
  }

  void add_field(const type_definition& message, const field_proto& field, pb::Type& type,
                 pb::DescriptorProto& shape) {
    const features traits = message.scope.within(field);
    pb::Field& for_json = *type.add_fields();
    for_json.set_name(field.name());
    for_json.set_json_name(json_name_of(field));
    for_json.set_number(field.number());
    for_json.set_default_value(default_of(field));
    for_json.set_cardinality(traits.is_required ? pb::Field::CARDINALITY_REQUIRED
                                                : pb::Field::CARDINALITY_OPTIONAL);
    if (is_repeated(field)) for_json.set_cardinality(pb::Field::CARDINALITY_REPEATED);
    // The two enums have the same numbers.
    for_json.set_kind(static_cast<pb::Field::Kind>(field.type()));

    field_proto& for_wire = *shape.add_field();
    for_wire.set_name(fmt::format("f{}", shape.field_size()));
    for_wire.set_number(field.number());
    for_wire.set_label(is_repeated(field) ? field_proto::LABEL_REPEATED : field_proto::LABEL_OPTIONAL);
    for_wire.set_type(field.type() == field_proto::TYPE_STRING && !traits.checks_utf8
                          ? field_proto::TYPE_BYTES
                          : field.type());
    if (is_repeated(field) && !traits.is_packed) for_wire.mutable_options()->set_packed(false);

    if (!field.type_name().empty()) {
      const type_definition& used =
          index_.resolve(field.type_name(), message.full_name + '.' + field.name(), fetch_);
      use_type(used, for_json, for_wire);
      // A map stays as it is, even in a file that asks for groups.
      if (traits.is_delimited && !used.enumeration && !describes_map_entry(used) &&
          !describes_map_entry(message))
        linked_.groups_.emplace(linked_.messages_.size() - 1, field.number());
    }

    if (field.has_oneof_index()) {
      if (field.oneof_index() < 0 || field.oneof_index() >= message.message.oneof_decl_size())
        fail("the description of {} is not valid", message.full_name);
      for_wire.set_oneof_index(field.oneof_index());
      for_json.set_oneof_index(field.oneof_index() + 1);
    } else if (!is_repeated(field) && !for_wire.has_type_name() &&
               (traits.has_presence || describes_map_entry(message))) {
      // In proto3, only a oneof tells a value that is the default from one that is absent.
      for_wire.set_oneof_index(add_oneof(shape));
      // An absent field of proto2 is shown with its default.
      if (traits.is_proto2() || describes_map_entry(message)) return;
      type.add_oneofs('_' + field.name());
      for_json.set_oneof_index(type.oneofs_size());
    }
  }

  void use_type(const type_definition& used, pb::Field& for_json, field_proto& for_wire) {
    for_json.set_type_url(url_of(used.full_name));
    if (!used.enumeration) {
      for_json.set_kind(pb::Field::TYPE_MESSAGE);
      for_wire.set_type(field_proto::TYPE_MESSAGE);
      for_wire.set_type_name('.' + shape_name(position_of(used)));
      return;
    }
    for_json.set_kind(pb::Field::TYPE_ENUM);
    for_wire.set_type(field_proto::TYPE_INT32);
    const auto& values = used.enumeration->value();
    if (values.empty()) fail("the enum {} has no value", used.full_name);
    if (for_json.default_value().empty() && values[0].number() != 0)
      for_json.set_default_value(values[0].name());
    const auto [place, is_new] = linked_.enums_.try_emplace(used.full_name);
    if (!is_new) return;
    place->second.set_name(used.full_name);
    place->second.set_syntax(pb::SYNTAX_PROTO3);
    for (const pb::EnumValueDescriptorProto& value : values) {
      pb::EnumValue& copy = *place->second.add_enumvalue();
      copy.set_name(value.name());
      copy.set_number(value.number());
    }
  }

  /// Gives its index.
  static int add_oneof(pb::DescriptorProto& shape) {
    const int index = shape.oneof_decl_size();
    shape.add_oneof_decl()->set_name(fmt::format("o{}", index));
    return index;
  }

  linked_types& linked_;
  const type_index& index_;
  const type_index::fetcher& fetch_;
  /// The messages, by their positions.
  std::vector<const type_definition*> found_;
};

linked_types::linked_types(const type_definition& root, const type_index& index,
                           const type_index::fetcher& fetch) {
  const pb::FileDescriptor* file = shapes_.BuildFile(builder(*this, index, fetch).build(root));
  if (file == nullptr) fail("the description of {}, or of a type that it uses, is not valid", root.full_name);
  root_ = factory_.GetPrototype(file->message_type(0));
}

const pb::Type* linked_types::message(std::string_view full_name) const {
  const auto found = positions_.find(full_name);
  return found != positions_.end() ? &messages_[found->second] : nullptr;
}

const pb::Descriptor* linked_types::shape_of(std::string_view full_name) const {
  const auto found = positions_.find(full_name);
  return found != positions_.end() ? root_shape().file()->message_type(static_cast<int>(found->second))
                                   : nullptr;
}

const pb::Enum* linked_types::enumeration(std::string_view full_name) const {
  const auto found = enums_.find(full_name);
  return found != enums_.end() ? &found->second : nullptr;
}

}  // namespace cowrk::protobuf
