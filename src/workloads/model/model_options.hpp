#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cowrk::model {

/// Both ends are included.
struct token_range {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

/// A workload of prompts that cowrk writes itself. The plan's body, if any, holds members to add.
struct model_options {
  /// Empty if the server is to be asked.
  std::string name;
  token_range input{1024, 1024};
  /// Without it, the plan's body may set a limit of its own.
  std::optional<token_range> output;
  std::uint64_t shared_prefix = 0;
  std::uint64_t turns = 1;
  bool has_own_seed = false;
};

}  // namespace cowrk::model
