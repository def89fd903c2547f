#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "wire/event.hpp"

namespace cowrk::wire {

/// The stream ended in order, but the model had not finished.
inline constexpr error llm_unfinished{"llm_unfinished"};

/// What one event of an OpenAI-style chat or completion stream says.
struct model_event {
  /// It has content, reasoning or a part of a tool call.
  bool has_output = false;
  /// The content alone.
  std::string text;
  bool has_finish_reason = false;
  /// It is the "[DONE]" that ends the stream.
  bool is_done = false;
  std::optional<std::uint64_t> completion_tokens;
};

/// An event that reports an error gives one.
result<model_event> read_model_event(const event& given);

}  // namespace cowrk::wire
