#pragma once

#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/type.pb.h>

#include <deque>

#include "modules/protobuf/type_index.hpp"

namespace cowrk::protobuf {

inline constexpr std::string_view any_type_name = "google.protobuf.Any";

/// The library knows the well-known types only by this prefix.
inline std::string url_of(const std::string& full_name) { return "type.googleapis.com/" + full_name; }

/// A type of message and all that it uses, in the two forms that any release of the library can take,
/// whatever their syntax or edition. Its JSON mapping is given a pb::Type. Its parser is given a *shape*,
/// which is a proto3 message with the same fields in the same order: enums are numbers, maps are lists, and
/// groups are ordinary messages.
class linked_types {
 public:
  /// Throws a missing_type, or a setup_error if a type cannot be used.
  linked_types(const type_definition& root, const type_index& index, const type_index::fetcher& fetch);

  [[nodiscard]] const pb::Type& root() const { return messages_.front(); }
  [[nodiscard]] std::unique_ptr<pb::Message> new_root() const {
    return std::unique_ptr<pb::Message>(root_->New());
  }
  [[nodiscard]] const pb::Descriptor& root_shape() const { return *root_->GetDescriptor(); }
  /// Whether a message of that shape needs the rewriter whatever it holds.
  [[nodiscard]] bool is_always_rewritten(const pb::Descriptor& shape) const {
    return always_rewritten_.contains(shape.index());
  }

  /// Null for one that is not among them.
  [[nodiscard]] const pb::Type* message(std::string_view full_name) const;
  [[nodiscard]] const pb::Descriptor* shape_of(std::string_view full_name) const;
  [[nodiscard]] const pb::Enum* enumeration(std::string_view full_name) const;

  [[nodiscard]] const pb::Type& type_of(const pb::Descriptor& shape) const {
    return messages_[static_cast<std::size_t>(shape.index())];
  }
  /// Whether the field of a shape lies between two tags on the wire, and not behind its length.
  [[nodiscard]] bool is_group(const pb::FieldDescriptor& field) const {
    return groups_.contains({field.containing_type()->index(), field.number()});
  }

 private:
  class builder;

  std::deque<pb::Type> messages_;
  std::map<std::string, std::size_t, std::less<>> positions_;
  std::map<std::string, pb::Enum, std::less<>> enums_;
  /// The position of a message, and the number of its field.
  std::set<std::pair<int, int>> groups_;
  std::set<int> always_rewritten_;
  pb::DescriptorPool shapes_;
  pb::DynamicMessageFactory factory_;
  const pb::Message* root_ = nullptr;
};

inline bool has_misread_default(const pb::Field& field) {
  if (field.default_value().empty() || field.oneof_index() != 0) return false;
  // "inf" and "nan".
  const bool is_real = field.kind() == pb::Field::TYPE_DOUBLE || field.kind() == pb::Field::TYPE_FLOAT;
  return field.kind() == pb::Field::TYPE_BYTES ||
         (is_real && field.default_value().find('n') != std::string::npos);
}

/// It is the only option that a linked type has.
inline bool is_map_entry(const pb::Type& type) { return !type.options().empty(); }

}  // namespace cowrk::protobuf
