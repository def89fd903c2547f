#include "modules/protobuf/plain_form.hpp"

#include <bitset>
#include <cstdint>
#include <utility>

#include "modules/protobuf/depth_limits.hpp"
#include "text/strings.hpp"
#include "wire/grpc/wire_format.hpp"

namespace cowrk::protobuf {
namespace {

using wire::take_value;
using wire::take_varint;
using wire::wire_type;

wire_type wire_type_of(const pb::Field& field) {
  return wire::wire_type_of(static_cast<wire::grpc_field::type>(field.kind()));
}

bool is_text(std::string_view bytes) { return valid_utf8_size(bytes) == bytes.size(); }

bool is_plain_scalar(std::string_view value, const pb::FieldDescriptor& field, const pb::Field& described) {
  const wire_type type = wire_type_of(described);
  // The mapping reads only the low 32 bits of a bool.
  if (described.kind() == pb::Field::TYPE_BOOL &&
      value.find_first_not_of(std::string_view("\0\1", 2)) != std::string_view::npos)
    return false;
  if (field.is_packed()) {
    for (std::string_view item; take_value(value, type, item);) {
      if (value.empty()) return true;
    }
    return false;
  }
  const bool is_zero = type == wire_type::with_length
                           ? value.empty()
                           : value.find_first_not_of('\0') == std::string_view::npos;
  if (is_zero && !field.is_repeated() && field.containing_oneof() == nullptr) return false;
  return described.kind() != pb::Field::TYPE_STRING || is_text(value);
}

bool is_plain_message(std::string_view bytes, const pb::Descriptor& shape, const linked_types& types,
                      unsigned depth) {
  if (depth > deepest_nesting || types.is_always_rewritten(shape)) return false;
  const pb::Type& type = types.type_of(shape);
  std::bitset<256> oneofs;
  const pb::FieldDescriptor* previous = nullptr;
  int count = 0;
  for (std::uint64_t tag = 0; !bytes.empty(); ++count) {
    if (!take_varint(bytes, tag) || tag > UINT32_MAX) return false;
    const pb::FieldDescriptor* field = shape.FindFieldByNumber(static_cast<int>(tag >> 3U));
    if (field == nullptr || (previous != nullptr && field->number() < previous->number())) return false;
    if (std::exchange(previous, field) == field && (!field->is_repeated() || field->is_packed()))
      return false;
    const pb::Field& described = type.fields(field->index());
    if (const auto oneof = static_cast<std::size_t>(described.oneof_index()); oneof != 0) {
      if (oneof >= oneofs.size() || oneofs[oneof]) return false;
      oneofs.set(oneof);
    }
    const wire_type wanted = field->is_packed() ? wire_type::with_length : wire_type_of(described);
    std::string_view value;
    if (static_cast<wire_type>(tag & 7U) != wanted || !take_value(bytes, wanted, value)) return false;
    const pb::Descriptor* inner = field->message_type();
    if (inner != nullptr ? types.is_group(*field) || !is_plain_message(value, *inner, types, depth + 1)
                         : !is_plain_scalar(value, *field, described))
      return false;
  }
  return !is_map_entry(type) || count == 2;
}

}  // namespace

bool is_plain(std::string_view bytes, const linked_types& types, unsigned depth) {
  return is_plain_message(bytes, types.root_shape(), types, depth);
}

}  // namespace cowrk::protobuf
