#include "wire/model/readers.hpp"

#include <algorithm>
#include <array>

#include "text/strings.hpp"

namespace cowrk::wire {
namespace {

struct output_member {
  std::string_view name;
  output_kind kind;
};

/// The members that hold output, or lead to it. Ids, roles and signatures are none.
constexpr std::array<output_member, 22> output_members{{
    {"content", output_kind::content},
    {"text", output_kind::content},
    {"reasoning_content", output_kind::reasoning},
    {"reasoning", output_kind::reasoning},
    {"reasoning_text", output_kind::reasoning},
    {"reasoning_details", output_kind::reasoning},
    {"thinking", output_kind::reasoning},
    {"summary", output_kind::reasoning},
    {"refusal", output_kind::other},
    {"tool_calls", output_kind::other},
    {"function_call", output_kind::other},
    {"function", output_kind::other},
    {"custom", output_kind::other},
    {"arguments", output_kind::other},
    {"input", output_kind::other},
    {"partial_json", output_kind::other},
    {"audio", output_kind::other},
    {"transcript", output_kind::other},
    {"images", output_kind::other},
    {"image_url", output_kind::other},
    {"result", output_kind::other},
    {"action", output_kind::other},
}};

void add_text(const std::string& text, output_kind kind, choice_step& step) {
  const text_size size = size_of_output(text);
  if (kind != output_kind::reasoning) {
    step.answer += size;
  } else if (size.room > step.reasoning.room) {
    // Gateways send the same reasoning under several names.
    step.reasoning = size;
  }
  if (kind == output_kind::content) step.text += text;
}

void add_member(std::string_view name, json_value value, output_kind outer, choice_step& step) {
  // These are output only within a call, a sound or an image.
  if (outer == output_kind::other && (name == "name" || name == "data" || name == "url"))
    add_output(value, outer, step);
  const auto* const known = std::ranges::find(output_members, name, &output_member::name);
  if (known == output_members.end()) return;
  const output_kind kind = outer == output_kind::content ? known->kind : outer;
  const bool holds_arguments = name == "arguments" || name == "input" || name == "action";
  if (!holds_arguments || !value.is_object()) {
    add_output(value, kind, step);
  } else if (const std::string json = value.json(); json != "{}") {
    add_text(json, kind, step);
  }
}

}  // namespace

void add_output(json_value value, output_kind kind, choice_step& step) {
  if (value.is_string()) add_text(value.string(), kind, step);
  value.for_each_item([&](json_value item) { add_output(item, kind, step); });
  if (!value.is_object()) return;
  const std::string_view type = value.pick("type")[0].word();
  if (type.starts_with("reasoning")) kind = output_kind::reasoning;
  if (type.ends_with("_call") || type.ends_with("tool_use")) kind = output_kind::other;
  value.for_each_member(
      [&](std::string_view name, json_value member) { add_member(name, member, kind, step); });
}

bool add_finish_reason(json_value reason, choice_step& step) {
  const std::string_view name = reason.word();
  if (name.empty() || name == "null") return true;
  step.finishes = true;
  // Servers keep inventing names for their failures, so it is the good ends that are listed.
  return equals_any_ignoring_case(
      name, {"stop",          "length",         "tool_calls", "tool_call",
             "function_call", "content_filter", "eos",        "eos_token",
             "stop_sequence", "end_turn",       "max_tokens", "max_output_tokens",
             "model_length",  "tool_use",       "pause_turn", "refusal",
             "complete",      "completed",      "safety",     "model_context_window_exceeded",
             "recitation",    "sensitive",      "repetition", "compaction",
             "end",           "finished"});
}

}  // namespace cowrk::wire
