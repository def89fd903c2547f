#include "modules/protobuf/field_lookup.hpp"

#include <fmt/format.h>

#include "wire/grpc/schema.hpp"

namespace cowrk::protobuf {
namespace {

bool is_special(const pb::Type& type) { return type_index::special_types().find(type.name()) != nullptr; }

bool is_wrapper(const pb::Type& type) {
  return is_special(type) && type.fields_size() == 1 && type.fields(0).name() == "value";
}

wire::grpc_field describe(const linked_types& types, const pb::Field& described,
                          const pb::FieldDescriptor& field) {
  using shape = wire::grpc_field::shape;
  wire::grpc_field found{.number = static_cast<std::uint32_t>(field.number()),
                         .holds = static_cast<wire::grpc_field::type>(described.kind()),
                         .has_presence = field.is_repeated() || field.containing_oneof() != nullptr,
                         .takes_null = described.cardinality() == pb::Field::CARDINALITY_OPTIONAL &&
                                       described.type_url() != url_of("google.protobuf.NullValue")};
  if (field.is_repeated()) found.is = field.is_packed() ? shape::packed_list : shape::list;
  if (field.message_type() != nullptr) {
    const pb::Type& inner = types.type_of(*field.message_type());
    found.message_type = inner.name();
    if (is_map_entry(inner)) found.is = shape::map;
    if (is_wrapper(inner) && !field.is_repeated()) found.is = shape::wrapper;
  }
  if (const pb::Enum* choices = types.enumeration(wire::type_name_in(described.type_url()))) {
    for (const pb::EnumValue& choice : choices->enumvalue()) {
      found.choices.emplace(fmt::format("\"{}\"", choice.name()), choice.number());
      found.choices.emplace(std::to_string(choice.number()), choice.number());
    }
  }
  return found;
}

}  // namespace

std::optional<wire::grpc_field> find_field(const linked_types& types, std::string_view type,
                                           std::string_view member) {
  const pb::Descriptor* const shape = type.empty() ? &types.root_shape() : types.shape_of(type);
  if (shape == nullptr) return std::nullopt;
  const pb::Type& owner = types.type_of(*shape);
  if (is_special(owner) && !is_wrapper(owner)) return std::nullopt;
  std::optional<wire::grpc_field> found;
  for (int i = 0; i < owner.fields_size(); ++i) {
    const pb::Field& described = owner.fields(i);
    if (described.json_name() != member && described.name() != member) continue;
    // One field's JSON name can be another's own name, and then the choice is the library's.
    if (found) return std::nullopt;
    found = describe(types, described, *shape->field(i));
  }
  return found;
}

}  // namespace cowrk::protobuf
