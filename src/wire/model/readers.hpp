#pragma once

#include "text/json_value.hpp"
#include "wire/model/model_event.hpp"

// One reader for each API, and what they share. A reader returns false if the event reports an error.
namespace cowrk::wire {

/// Chat completions, and plain ones.
bool read_completion(json_value choices, json_value usage, model_event& seen);
bool read_responses_event(json_value whole, std::string_view type, model_event& seen);
bool read_messages_event(json_value whole, std::string_view type, model_event& seen);
bool read_ollama_line(json_value whole, model_event& seen);

enum class output_kind : std::uint8_t { content, reasoning, other };

/// Adds what `value` holds: a text, or a message, a part, a tool call or a list of those.
void add_output(json_value value, output_kind kind, choice_step& step);

/// Takes note of a finish reason, if there is one. Returns false unless it is that of a normal end.
bool add_finish_reason(json_value reason, choice_step& step);

/// Whether the value of an "error" member says anything.
inline bool is_error(json_value problem) {
  return problem && problem.json() != "false" && problem.json() != R"("")";
}

}  // namespace cowrk::wire
