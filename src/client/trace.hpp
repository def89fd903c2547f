#pragma once

#include <string_view>

#include "wire/expectations.hpp"

namespace cowrk::client {

inline constexpr std::size_t longest_trace = 16384;

/// For --debug: prints the start of `text`, with `marker` before each line. `omitted` bytes follow `text`.
/// Secrets are masked. A marker that starts with ">" stands for what was sent.
void print_trace(std::string_view marker, std::string_view text, std::size_t omitted = 0);

void print_miss(const wire::miss& found);

}  // namespace cowrk::client
