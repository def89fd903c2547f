// Answers every request as a model server streams a chat completion.

#include "serve/http_service.hpp"

namespace cowrk::serve {
namespace {

std::string completion_chunk(std::string_view members) {
  return fmt::format(R"(data: {{"id":"chatcmpl-1","object":"chat.completion.chunk","model":"cowrk",{}}})"
                     "\n\n",
                     members);
}

std::string choice_event(std::string_view delta, std::string_view finish_reason = "null") {
  return completion_chunk(
      fmt::format(R"("choices":[{{"index":0,"delta":{{{}}},"finish_reason":{}}}])", delta, finish_reason));
}

/// What is sent at each stage, with or without the framing of chunks.
struct stream_parts {
  stream_parts(std::uint64_t tokens, bool in_chunks) {
    const auto framed = [&](const std::string& text) {
      return in_chunks ? fmt::format("{:x}\r\n{}\r\n", text.size(), text) : text;
    };
    opening = framed(choice_event(R"("role":"assistant","content":"")"));
    token = framed(choice_event(R"("content":"word ")"));
    const std::string usage = fmt::format(
        R"("choices":[],"usage":{{"prompt_tokens":0,"completion_tokens":{0},"total_tokens":{0}}})", tokens);
    ending = token + framed(choice_event("", R"("length")") + completion_chunk(usage) + "data: [DONE]\n\n") +
             (in_chunks ? "0\r\n\r\n" : "");
  }

  std::string opening;
  std::string token;
  /// With the last token.
  std::string ending;
};

class event_service final : public http_service {
 public:
  using http_service::http_service;

 private:
  task<error> reply(io::socket& peer, const wire::request_summary& request, persistence after) override {
    const bool in_chunks = !request.old_version;
    const bool is_head = request.method == "HEAD";
    const stream_parts& parts = in_chunks ? chunked_ : plain_;
    const std::string head = fmt::format(
        "HTTP/1.1 200 OK\r\nServer: cowrk\r\nContent-Type: text/event-stream\r\nCache-Control: "
        "no-cache\r\n{}{}\r\n{}",
        in_chunks ? "Transfer-Encoding: chunked\r\n" : "",
        after == persistence::close || !in_chunks ? "Connection: close\r\n" : "",
        is_head ? "" : parts.opening);
    // On a schedule, so that late wake-ups do not add up.
    time_point due = peer.loop().now() + options_.delay;
    error failure = co_await send_patiently(peer, head, options_.idle_timeout);
    for (std::uint64_t token = 1; !failure && !is_head; ++token, due += options_.gap) {
      co_await peer.loop().sleep_until(due);
      const bool is_last = token == options_.tokens;
      failure = co_await send_patiently(peer, is_last ? parts.ending : parts.token, options_.idle_timeout);
      if (is_last) break;
    }
    // Without chunks, only the close ends the body.
    co_return failure || in_chunks ? failure : errors::connection_closed;
  }

  stream_parts chunked_{options_.tokens, true};
  stream_parts plain_{options_.tokens, false};
};

}  // namespace

std::unique_ptr<service> make_event_service(const server_options& options) {
  return std::make_unique<event_service>(options);
}

}  // namespace cowrk::serve
