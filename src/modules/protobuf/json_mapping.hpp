#pragma once

#include <optional>

#include "modules/protobuf/any_types.hpp"

// Between JSON and the root of `types`. `others` may be null if that can hold no Any.
namespace cowrk::protobuf {

/// Throws a setup_error.
std::string from_json(std::string_view json, const linked_types& types, const any_types* others);
/// Nothing if the message is malformed.
std::optional<std::string> to_json(std::string_view message, const linked_types& types,
                                   const any_types* others);

}  // namespace cowrk::protobuf
