#include "serve/http_service.hpp"

#include <utility>

namespace cowrk::serve {
namespace {

using progress = wire::request_reader::progress;

/// Replies to pipelined requests are gathered up to this size.
constexpr std::size_t output_limit = 65536;

}  // namespace

std::string reply_head(int status, std::string_view content_type, std::uint64_t length, persistence after,
                       std::string_view extra_fields) {
  std::string head;
  head.reserve(160);
  head.append("HTTP/1.1 ").append(std::to_string(status)).append(" ").append(wire::reason_phrase(status));
  head.append("\r\nServer: cowrk\r\n");
  if (status != 204 && status != 304) {
    head.append("Content-Type: ").append(content_type);
    head.append("\r\nContent-Length: ").append(std::to_string(length)).append("\r\n");
  }
  if (after != persistence::implied)
    head += after == persistence::close ? "Connection: close\r\n" : "Connection: keep-alive\r\n";
  return std::move(head.append(extra_fields).append("\r\n"));
}

std::string status_reply(int status, bool head_request, persistence after, std::string_view extra_fields) {
  const std::string body = fmt::format("{} {}\n", status, wire::reason_phrase(status));
  return reply_head(status, "text/plain", body.size(), after, extra_fields) + (head_request ? "" : body);
}

persistence http_service::persistence_for(const wire::request_summary& request) const {
  if (!request.keep_alive || options_.close_after_reply) return persistence::close;
  return request.old_version ? persistence::keep_alive : persistence::implied;
}

task<> http_service::serve(io::socket peer) {
  if (options_.close_after_reply) peer.expect_short_life();
  wire::request_reader reader(last_request_);
  std::string output;
  // Requests that came behind one whose reply takes time: they must not hold a ring buffer meanwhile.
  std::string backlog;
  std::string_view input;
  io::lease received;
  // It moves only when a request has been answered, so a client that drips bytes or blank lines cannot hold
  // on.
  time_point deadline = peer.loop().woke_at() + options_.idle_timeout;
  bool has_completed = false;
  persistence after = persistence::implied;
  error failure;

  while (!failure && after != persistence::close) {
    if (input.empty()) {
      if (std::exchange(has_completed, false)) deadline = peer.loop().woke_at() + options_.idle_timeout;
      // Bytes that never stop coming would keep a recv from ever timing out.
      result<io::lease> more = errors::timeout;
      if (peer.loop().woke_at() <= deadline) more = co_await peer.recv(deadline);
      if (more.error() == errors::timeout && reader.started()) co_await refuse(peer, output, 408);
      if (!more) co_return;
      received = std::move(*more);
      input = received.bytes();
    }

    const progress state = reader.read(input);
    if (state == progress::refused) {
      received.reset();
      co_await refuse(peer, output, reader.refusal());
      co_return;
    }
    if (state == progress::expects_continue) output += "HTTP/1.1 100 Continue\r\n\r\n";
    bool answered = true;
    if (state == progress::complete) {
      has_completed = true;
      after = persistence_for(reader.request());
      answered = reply_at_once(reader.request(), after, output);
    }
    if (answered && !input.empty() && output.size() < output_limit && after != persistence::close) continue;

    if (received.size() > 0) input = backlog = input;
    received.reset();
    // A service answers either every request at once or none, so the output holds nothing that is due first.
    if (!answered) failure = co_await reply(peer, reader.request(), after);
    if (!failure) failure = co_await send_patiently(peer, output, options_.idle_timeout);
    output.clear();
  }
  if (!failure && !input.empty()) co_await refuse(peer, output, 0);
}

/// Sends `status`, unless it is zero, and hangs up.
task<> http_service::refuse(io::socket& peer, std::string& output, int status) {
  if (status != 0) output += status_reply(status, false, persistence::close);
  error failure = co_await send_patiently(peer, output, options_.idle_timeout);
  // Closing with unread bytes sends a reset, which could destroy the reply before it is read.
  peer.end_output();
  const time_point deadline = peer.loop().now() + std::chrono::seconds(1);
  while (!failure && peer.loop().now() < deadline) {
    const result<io::lease> ignored = co_await peer.recv(deadline);
    failure = ignored.error();
  }
}

}  // namespace cowrk::serve
