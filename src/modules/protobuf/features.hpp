#pragma once

#include <google/protobuf/descriptor.pb.h>

#include <cstdint>
#include <string>

namespace cowrk::protobuf {

/// How fields behave. A file's syntax or edition decides that, and then each scope within it.
class features {
 public:
  explicit features(const google::protobuf::FileDescriptorProto& file);

  [[nodiscard]] features within(const google::protobuf::DescriptorProto& message) const;
  [[nodiscard]] features within(const google::protobuf::FieldDescriptorProto& field) const;

  [[nodiscard]] bool is_proto2() const { return syntax_ == syntax::proto2; }
  /// Why the rest cannot be trusted; empty if it can.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  bool has_presence = true;
  bool is_required = false;
  bool is_packed = true;
  bool checks_utf8 = true;
  bool is_delimited = false;

 private:
  enum class syntax : std::uint8_t { proto2, proto3, editions };

  /// `number` is that of the field `features` in these options.
  void apply(const google::protobuf::Message& options, int number);

  syntax syntax_ = syntax::editions;
  std::string problem_;
};

}  // namespace cowrk::protobuf
