#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cowrk::scenarios {

struct risky_await {
  std::size_t line;
  std::string_view form;
};

/// Finds the uses of co_await that GCC 12 may compile wrongly, without a warning of its own.
std::vector<risky_await> find_risky_awaits(std::string_view source);

}  // namespace cowrk::scenarios
