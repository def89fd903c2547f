#include "wire/events/model_event.hpp"

#include "text/strings.hpp"
#include "wire/parsed_json.hpp"

namespace cowrk::wire {
namespace {

using detail::json_document;

constexpr error llm_error_event{"llm_error_event"};

std::string string_at(const json_document& document, json_document::position object, std::string_view name) {
  const auto value = document.member(object, name);
  return value && document.is_string(*value) ? document.string_of(*value) : std::string();
}

/// Returns false if the choice ended in an error.
bool add_choice(const json_document& document, json_document::position choice, model_event& seen) {
  std::string text = string_at(document, choice, "text");
  if (const auto delta = document.member(choice, "delta")) {
    text += string_at(document, *delta, "content");
    for (const std::string_view name : {"reasoning_content", "reasoning", "refusal"})
      seen.has_output = seen.has_output || (text.empty() && !string_at(document, *delta, name).empty());
    if (const auto calls = document.member(*delta, "tool_calls"))
      seen.has_output = seen.has_output || !document.items(*calls).empty();
  }
  seen.has_output = seen.has_output || !text.empty();
  seen.text += text;
  const std::string reason = string_at(document, choice, "finish_reason");
  seen.has_finish_reason = seen.has_finish_reason || !reason.empty();
  return reason != "error" && reason != "abort";
}

}  // namespace

result<model_event> read_model_event(const event& given) {
  if (given.type == "error") return llm_error_event;
  const std::string_view data = trim(given.data);
  if (data == "[DONE]") return model_event{.is_done = true};

  const parsed_json parsed(data);
  const json_document& document = parsed.document();
  const auto whole = document.find("");
  if (!whole || !document.is_object(*whole)) {
    // Servers keep a connection alive with such events.
    if (data.empty() || given.type != "message") return model_event{};
    return error("llm_not_json");
  }
  const auto problem = document.member(*whole, "error");
  const std::string complaint = problem ? document.string_of(*problem) : "";
  if ((!complaint.empty() && complaint != "false") || string_at(document, *whole, "object") == "error")
    return llm_error_event;

  model_event seen;
  if (const auto choices = document.member(*whole, "choices")) {
    for (const json_document::position choice : document.items(*choices)) {
      if (!add_choice(document, choice, seen)) return llm_error_event;
    }
  }
  if (const auto tokens = document.find("/usage/completion_tokens"))
    seen.completion_tokens = parse_number<std::uint32_t>(document.text_of(*tokens));
  return seen;
}

}  // namespace cowrk::wire
