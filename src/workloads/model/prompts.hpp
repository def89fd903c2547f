#pragma once

#include <cstdint>
#include <string>

namespace cowrk::model {

/// With its space.
inline constexpr std::size_t bytes_a_word = 5;

/// Appends that many words, which need no escaping in JSON. Under one seed, each number gives another prompt,
/// and the prompts of a few hundred numbers in a row all differ in their first word.
void append_prompt(std::string& out, std::uint64_t words, std::uint64_t number, std::uint64_t seed);

}  // namespace cowrk::model
