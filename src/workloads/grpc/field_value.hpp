#pragma once

#include "wire/grpc/wire_format.hpp"

namespace cowrk::grpc {

/// Appends what follows the field's tag, for the JSON of one value. It takes only the plain forms, on which
/// every release of the library agrees. For any other it returns false, and may have appended a part.
bool append_value(std::string& out, const wire::grpc_field& field, std::string_view json);

}  // namespace cowrk::grpc
