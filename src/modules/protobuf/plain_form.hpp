#pragma once

#include "modules/protobuf/linked_types.hpp"

namespace cowrk::protobuf {

/// Whether a message is valid, and already as the rewriter would write it. Most are, and to see that takes a
/// fraction of the time of parsing one. When in doubt it says no.
bool is_plain(std::string_view bytes, const linked_types& types, unsigned depth);

}  // namespace cowrk::protobuf
