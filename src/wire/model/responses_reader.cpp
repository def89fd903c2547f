#include "wire/model/readers.hpp"

namespace cowrk::wire {
namespace {

/// The last event holds the same object as an answer that is not streamed.
bool read_response(json_value response, std::string_view status, model_event& seen) {
  if (is_error(response["error"]) || status == "failed" || status == "cancelled") return false;
  seen.expects_more = status == "queued" || status == "in_progress";
  if (seen.expects_more) return true;
  choice_step& step = seen.choices.emplace_back();
  step.finishes = seen.is_summary = true;
  add_output(response["output"], output_kind::content, step);
  const json_value usage = response["usage"];
  seen.usage = {usage["input_tokens"].count(), usage["input_tokens_details"]["cached_tokens"].count(),
                usage["output_tokens"].count(), usage["output_tokens_details"]["reasoning_tokens"].count()};
  return add_finish_reason(response["incomplete_details"]["reason"], step);
}

}  // namespace

bool read_responses_event(json_value whole, std::string_view type, model_event& seen) {
  if (type == "response") return read_response(whole, whole["status"].string(), seen);
  type.remove_prefix(type.find('.') + 1);
  if (type == "failed" || type == "cancelled") return false;
  if (type == "completed" || type == "incomplete" || type == "done")
    return read_response(whole["response"], whole["response"]["status"].string(), seen);

  seen.expects_more = true;
  choice_step& step = seen.choices.emplace_back();
  if (type.ends_with(".delta")) {
    output_kind kind = type.starts_with("reasoning") ? output_kind::reasoning : output_kind::other;
    if (type == "output_text.delta" || type == "content_part.delta") kind = output_kind::content;
    add_output(whole["delta"], kind, step);
    step.is_empty_token = !step.has_output();
  } else if (type == "output_item.added") {
    add_output(whole["item"]["name"], output_kind::other, step);
  } else {
    add_output(whole["partial_image_b64"], output_kind::other, step);
  }
  return !is_error(whole["response"]["error"]);
}

}  // namespace cowrk::wire
