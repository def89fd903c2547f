#pragma once

#include <cstddef>
#include <string>

// The library follows brackets, imports and the types of fields by recursion, and has no limit on them.
namespace cowrk::protobuf {

inline constexpr unsigned deepest_nesting = 100;
/// Of the messages that one message can hold.
inline constexpr std::size_t most_types = 5000;

/// Why the text of that .proto file must not be parsed; empty if it may.
std::string nesting_problem(const std::string& name, const std::string& text);

}  // namespace cowrk::protobuf
