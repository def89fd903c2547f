#pragma once

#include <optional>

#include "modules/protobuf/linked_types.hpp"
#include "wire/grpc/field.hpp"

namespace cowrk::protobuf {

/// As `wire::grpc_method::request_field`.
std::optional<wire::grpc_field> find_field(const linked_types& types, std::string_view type,
                                           std::string_view member);

}  // namespace cowrk::protobuf
