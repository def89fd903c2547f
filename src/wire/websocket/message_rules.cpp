#include "wire/websocket/message_rules.hpp"

#include "core/errors.hpp"
#include "text/strings.hpp"
#include "wire/parsed_json.hpp"

namespace cowrk::wire {
namespace {

/// A server may answer 7 with "7". A null is what JSON-RPC puts there when it knows of no request.
std::optional<std::string> id_at(std::string_view pointer, std::string_view message) {
  const parsed_json parsed(message);
  const auto value = parsed.document().find(pointer);
  if (!value || parsed.document().text_of(*value) == "null") return std::nullopt;
  return parsed.document().string_of(*value);
}

}  // namespace

void message_rules::add_skip(std::string_view condition) {
  if (condition.empty()) fail("it is empty, so every message would be skipped");
  skips_.emplace_back().add(condition.starts_with('/') ? "expect-json" : "expect-body", condition);
}

void message_rules::set_id(std::string_view pointers) {
  const std::size_t equals = pointers.find('=');
  request_pointer_ = pointers.substr(0, equals);
  reply_pointer_ = pointers.substr(equals == std::string_view::npos ? 0 : equals + 1);
  for (const std::string* pointer : {&request_pointer_, &reply_pointer_}) {
    if (!pointer->starts_with('/'))
      fail("{} is not a JSON Pointer; write it like /id, or /id=/reply_to", quote(*pointer));
  }
}

bool message_rules::meets_a_skip(std::string_view message) const {
  thread_local expectations::search search;
  return std::any_of(skips_.begin(), skips_.end(),
                     [&](const expectations& skip) { return !skip.judge_message(search, message).cause; });
}

std::string message_rules::id_of_request(std::string_view message) const {
  std::optional<std::string> id = id_at(request_pointer_, message);
  if (!id) fail("--ws-id: a message to be sent is not JSON with a value at {}", quote(request_pointer_));
  return std::move(*id);
}

std::optional<std::string> message_rules::id_of_reply(std::string_view message) const {
  return id_at(reply_pointer_, message);
}

}  // namespace cowrk::wire
