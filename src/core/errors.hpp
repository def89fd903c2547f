#pragma once

#include <cowrk/result.hpp>

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace cowrk {

namespace errors {
inline constexpr error cancelled{"cancelled"};
inline constexpr error broken_pipe{"broken_pipe"};
inline constexpr error would_block{"would_block"};
inline constexpr error out_of_descriptors{"out_of_descriptors"};
inline constexpr error out_of_local_ports{"out_of_local_ports"};
inline constexpr error past_select_limit{"descriptor_past_select_limit"};
inline constexpr error unexpected_data{"unexpected_data"};
}  // namespace errors

/// The error for an errno value.
error system_error(int number);

/// An error whose cause is `words` in snake_case. Names are kept for good, so use a bounded set.
error named_error(std::string_view words);

/// The C library's sentence for an errno value.
std::string describe_errno(int number);

/// Throws a setup_error.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw setup_error(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace cowrk
