#pragma once

#include <optional>

#include "modules/protobuf/any_types.hpp"

namespace cowrk::protobuf {

/// Stands between the wire and the library's JSON mapping. That mapping takes some malformed messages,
/// misreads some valid ones, and in old releases knows no groups. So a message is parsed, with the content of
/// each Any, and is written again in its plainest form.
class rewriter {
 public:
  enum class toward : std::uint8_t { wire, json };

  /// `others` may be null if no message can hold an Any.
  rewriter(toward goal, const any_types* others) : goal_(goal), others_(others) {}

  /// Nothing if it is malformed.
  std::optional<std::string> rewrite(std::string_view bytes, const linked_types& types, unsigned depth = 0);

  /// The types of the Anys that could not be read. Each of those is left with one empty string, as field 1.
  std::vector<std::string> unknown_types;
  /// The full name of a required field that was absent.
  std::string absent_field;

 private:
  bool adjust(pb::Message& message, const linked_types& types, unsigned depth);
  bool adjust_field(pb::Message& message, const pb::FieldDescriptor& field, const linked_types& types,
                    unsigned depth);
  bool adjust_any(pb::Message& any, unsigned depth);

  toward goal_;
  const any_types* others_;
};

}  // namespace cowrk::protobuf
