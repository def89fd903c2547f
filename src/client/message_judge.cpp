#include "client/message_judge.hpp"

#include "client/trace.hpp"

namespace cowrk::client {

error judge_message(request_tracker& tracker, std::size_t index, std::string_view message,
                    std::string_view heading) {
  if (!tracker.expected(index).reads_body()) return {};
  thread_local wire::expectations::search search;
  const wire::miss found = tracker.expected(index).judge_message(search, message);
  if (!found.cause) return {};
  tracker.sample(index, found.cause, {.head = heading, .body = message, .reason = found.reason});
  if (tracker.thread().options.trace != tracing::off) print_miss(found);
  return found.cause;
}

}  // namespace cowrk::client
