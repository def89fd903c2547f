#pragma once

#include "text/byte_source.hpp"

namespace cowrk {

/// The same input, but while a part is used, another thread gets the next. A short input needs no thread.
byte_source read_ahead(byte_source source);

}  // namespace cowrk
