#include "wire/model/readers.hpp"

namespace cowrk::wire {

bool read_ollama_line(json_value whole, model_event& seen) {
  choice_step& step = seen.choices.emplace_back();
  add_output(whole["message"], output_kind::content, step);
  add_output(whole["response"], output_kind::content, step);
  add_output(whole["thinking"], output_kind::reasoning, step);
  step.finishes = whole["done"].json() == "true";
  step.is_empty_token = !step.has_output() && !step.finishes;
  seen.expects_more = !step.finishes;
  if (!step.finishes) return true;
  seen.usage = {whole["prompt_eval_count"].count(), whole["prompt_eval_cached_count"].count(),
                whole["eval_count"].count()};
  return add_finish_reason(whole["done_reason"], step);
}

}  // namespace cowrk::wire
