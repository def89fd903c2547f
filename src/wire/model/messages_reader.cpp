#include <algorithm>

#include "wire/model/readers.hpp"

namespace cowrk::wire {
namespace {

/// This API leaves the tokens that it read from its cache, or wrote to it, out of `input_tokens`.
model_usage usage_of(json_value usage) {
  model_usage stated{usage["input_tokens"].count(), usage["cache_read_input_tokens"].count(),
                     usage["output_tokens"].count(),
                     usage["output_tokens_details"]["thinking_tokens"].count()};
  if (stated.input) {
    const std::uint64_t written = usage["cache_creation_input_tokens"].count().value_or(0);
    stated.input = std::min<std::uint64_t>(written + *stated.input + stated.cached.value_or(0), UINT32_MAX);
  }
  return stated;
}

}  // namespace

bool read_messages_event(json_value whole, std::string_view type, model_event& seen) {
  choice_step& step = seen.choices.emplace_back();
  seen.expects_more = type != "message";
  if (type == "message") {
    add_output(whole["content"], output_kind::content, step);
    seen.usage = usage_of(whole["usage"]);
    return add_finish_reason(whole["stop_reason"], step);
  }
  if (type == "message_delta") {
    seen.usage = usage_of(whole["usage"]);
    return add_finish_reason(whole["delta"]["stop_reason"], step);
  }
  if (type == "message_start") {
    // Its count of the output is only that so far.
    const model_usage first = usage_of(whole["message"]["usage"]);
    seen.usage = {first.input, first.cached};
  }
  if (type == "content_block_start") add_output(whole["content_block"], output_kind::content, step);
  if (type == "content_block_delta") {
    add_output(whole["delta"], output_kind::content, step);
    step.is_empty_token = !step.has_output();
  }
  seen.is_done = type == "message_stop";
  return true;
}

}  // namespace cowrk::wire
