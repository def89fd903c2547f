#include "modules/protobuf/features.hpp"

#include <fmt/format.h>
#include <google/protobuf/unknown_field_set.h>

#include "modules/protobuf/library.hpp"

// An old library keeps what editions add as unknown fields, so all of that is read from the bytes.
namespace cowrk::protobuf {
namespace {

// Numbers from descriptor.proto.
constexpr int edition_of_file = 14;
constexpr std::uint64_t edition_2023 = 1000, edition_2024 = 1001;
constexpr int features_of_file = 50, features_of_message = 12, features_of_field = 21;
constexpr int field_presence = 1, repeated_field_encoding = 3, utf8_validation = 4, message_encoding = 5;
constexpr std::uint64_t implicit_presence = 2, legacy_required = 3;
constexpr std::uint64_t packed_encoding = 1, verify_utf8 = 2, delimited_encoding = 2;

/// The fields of a message by their numbers alone.
struct raw_fields : pb::UnknownFieldSet {
  explicit raw_fields(const std::string& bytes) {
    if (!ParseFromString(bytes)) Clear();
  }

  /// Zero if it is not there.
  [[nodiscard]] std::uint64_t varint(int number) const {
    for (int i = field_count() - 1; i >= 0; --i) {
      if (field(i).number() == number && field(i).type() == pb::UnknownField::TYPE_VARINT)
        return field(i).varint();
    }
    return 0;
  }

  /// A message that comes in parts is their concatenation.
  [[nodiscard]] std::string message(int number) const {
    std::string bytes;
    for (int i = 0; i < field_count(); ++i) {
      if (field(i).number() == number && field(i).type() == pb::UnknownField::TYPE_LENGTH_DELIMITED)
        bytes += field(i).length_delimited();
    }
    return bytes;
  }
};

}  // namespace

features::features(const pb::FileDescriptorProto& file) {
  if (file.syntax().empty() || file.syntax() == "proto2") {
    syntax_ = syntax::proto2;
    is_packed = checks_utf8 = false;
  } else if (file.syntax() == "proto3") {
    syntax_ = syntax::proto3;
    has_presence = false;
  } else if (const std::uint64_t edition =
                 raw_fields(file.SerializePartialAsString()).varint(edition_of_file);
             file.syntax() == "editions" && (edition == edition_2023 || edition == edition_2024)) {
    apply(file.options(), features_of_file);
  } else {
    problem_ =
        fmt::format("{} is in neither proto2 nor proto3, nor in the edition 2023 or 2024", file.name());
  }
}

features features::within(const pb::DescriptorProto& message) const {
  features inner = *this;
  inner.apply(message.options(), features_of_message);
  return inner;
}

features features::within(const pb::FieldDescriptorProto& field) const {
  features inner = *this;
  inner.apply(field.options(), features_of_field);
  if (field.options().has_packed()) inner.is_packed = field.options().packed();
  if (field.label() == pb::FieldDescriptorProto::LABEL_REQUIRED) inner.is_required = true;
  if (field.type() == pb::FieldDescriptorProto::TYPE_GROUP) inner.is_delimited = true;
  return inner;
}

void features::apply(const pb::Message& options, int number) {
  if (syntax_ != syntax::editions) return;
  const raw_fields set(raw_fields(options.SerializePartialAsString()).message(number));
  if (const std::uint64_t value = set.varint(field_presence)) {
    has_presence = value != implicit_presence;
    is_required = value == legacy_required;
  }
  if (const std::uint64_t value = set.varint(repeated_field_encoding)) is_packed = value == packed_encoding;
  if (const std::uint64_t value = set.varint(utf8_validation)) checks_utf8 = value == verify_utf8;
  if (const std::uint64_t value = set.varint(message_encoding)) is_delimited = value == delimited_encoding;
}

}  // namespace cowrk::protobuf
