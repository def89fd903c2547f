#include "wire/model/readers.hpp"

namespace cowrk::wire {
namespace {

bool read_choice(json_value choice, model_event& seen) {
  const auto [number, delta, reason, problem] = choice.pick("index", "delta", "finish_reason", "error");
  const std::uint32_t index = number.count().value_or(0);
  if (seen.choices.empty() || seen.choices.back().index != index) seen.choices.push_back({.index = index});
  choice_step& step = seen.choices.back();
  const bool is_normal = add_finish_reason(reason, step) && !is_error(problem);

  // Some servers repeat a delta as the text, or beside the whole message so far.
  add_output(delta, output_kind::content, step);
  if (!step.has_output()) add_output(choice["text"], output_kind::content, step);
  if (!step.has_output() && (!delta || step.finishes)) {
    add_output(choice["message"], output_kind::content, step);
    seen.is_summary = seen.is_summary || (step.has_output() && step.finishes);
  }
  step.is_empty_token = !step.has_output() && !step.finishes && !delta["role"];
  seen.expects_more = seen.expects_more || (delta && !step.finishes);
  return is_normal;
}

}  // namespace

bool read_completion(json_value choices, json_value usage, model_event& seen) {
  bool is_normal = true;
  choices.for_each_item([&](json_value choice) { is_normal = read_choice(choice, seen) && is_normal; });
  if (usage) {
    seen.usage = {usage["prompt_tokens"].count(), usage["prompt_tokens_details"]["cached_tokens"].count(),
                  usage["completion_tokens"].count(),
                  usage["completion_tokens_details"]["reasoning_tokens"].count()};
    // DeepSeek's name, and SGLang's.
    seen.usage.update(
        {.cached = usage["prompt_cache_hit_tokens"].count(), .reasoning = usage["reasoning_tokens"].count()});
  }
  return is_normal;
}

}  // namespace cowrk::wire
