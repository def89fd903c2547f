#pragma once

#include <string_view>

namespace cowrk::wire {

struct field_view {
  std::string_view name;
  std::string_view value;
};

}  // namespace cowrk::wire
