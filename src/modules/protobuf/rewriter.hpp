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

  struct content_of_any {
    std::string type_name;
    /// Null if the type is not known.
    const linked_types* types = nullptr;
    std::string bytes;
  };

  /// It is random, so that no text of a server's can pass for it.
  static const std::string& mark();

  /// `others` may be null if no message can hold an Any.
  rewriter(toward goal, const any_types* others) : goal_(goal), others_(others) {}

  /// Nothing if it is malformed.
  std::optional<std::string> rewrite(std::string_view bytes, const linked_types& types, unsigned depth = 0);

  /// Old releases misprint what an Any holds, so on the way to JSON that is taken out, to be printed by
  /// itself. The Any's URL then ends in `mark()` and a position in this list.
  std::vector<content_of_any> contents;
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
