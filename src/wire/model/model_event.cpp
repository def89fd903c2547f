#include "wire/model/model_event.hpp"

#include "text/strings.hpp"
#include "wire/model/readers.hpp"
#include "wire/parsed_json.hpp"

namespace cowrk::wire {
namespace {

/// "error", "response.error", "overloaded_error", "throttlingException" and the like.
bool names_an_error(std::string_view type) {
  const auto ends_with = [&](std::string_view word) {
    return type.size() >= word.size() && equals_ignoring_case(type.substr(type.size() - word.size()), word);
  };
  return ends_with("error") || ends_with("exception");
}

/// Tells the API by the event's form, since a gateway may speak any of them at any path.
bool read_object(json_value whole, std::string_view event_type, model_event& seen) {
  const auto [choices, usage, problem, object, own_type] =
      whole.pick("choices", "usage", "error", "object", "type");
  std::string_view type = own_type.word();
  if (is_error(problem) || names_an_error(type) || names_an_error(object.word())) return false;
  bool has_choice = false;
  choices.for_each_item([&](json_value /*choice*/) { has_choice = true; });
  if (has_choice) return read_completion(choices, usage, seen);

  if (type.empty() && event_type != "message") type = event_type;
  if (object.word() == "response" && !type.starts_with("response.")) type = "response";
  if (type == "response" || type.starts_with("response.")) return read_responses_event(whole, type, seen);
  if (type.starts_with("message") || type.starts_with("content_block"))
    return read_messages_event(whole, type, seen);
  if (whole["done"]) return read_ollama_line(whole, seen);
  // What web frameworks and gateways say when they give up.
  const bool is_complaint = whole["detail"] || (whole["message"].is_string() &&
                                                (whole["code"] || whole["status"] || whole["statusCode"]));
  return !is_complaint && read_completion(choices, usage, seen);
}

}  // namespace

void model_usage::update(const model_usage& later) {
  for (const auto member :
       {&model_usage::input, &model_usage::cached, &model_usage::output, &model_usage::reasoning})
    this->*member = std::max(this->*member, later.*member);
  // No prompt is empty, so a zero only fills the place of a count.
  if (input == 0) input = cached = std::nullopt;
}

result<model_event> read_model_event(const event& given) {
  if (names_an_error(given.type)) return llm_error_event;
  const std::string_view data = trim(given.data);
  if (data == "[DONE]") return model_event{.is_done = true};

  const parsed_json parsed(data);
  const json_value whole(parsed.document());
  if (!whole.is_object()) {
    // Servers keep a connection alive with such events.
    if (data.empty() || given.type != "message") return model_event{};
    return error("llm_not_json");
  }
  model_event seen;
  if (!read_object(whole, given.type, seen)) return llm_error_event;
  return seen;
}

}  // namespace cowrk::wire
