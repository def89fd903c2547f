#pragma once

#include "cli/arguments.hpp"
#include "io/options.hpp"

// What `cowrk` and `cowrk-serve` have in common.
namespace cowrk::cli {

flag_group executor_flags();

/// Reads those flags and chooses the executor. A fallback is explained on standard error, once.
io::executor_options read_executor(const arguments& given, std::size_t threads);
std::vector<int> read_pinning(const arguments& given);

/// A parser of counts that refuses those outside the range.
struct count_between {
  std::uint64_t lowest;
  std::uint64_t highest = UINT64_MAX;

  std::uint64_t operator()(std::string_view text) const;
};

struct size_between {
  std::uint64_t lowest;
  std::uint64_t highest;

  std::uint64_t operator()(std::string_view text) const;
};

duration parse_positive_duration(std::string_view text);

}  // namespace cowrk::cli
