// Sends each WebSocket message back. It takes the first subprotocol on offer, and no extension.

#include "core/buffer_reuse.hpp"
#include "serve/http_service.hpp"
#include "wire/fields.hpp"
#include "wire/websocket/frames.hpp"
#include "wire/websocket/upgrade.hpp"

namespace cowrk::serve {
namespace {

/// Empty if the request asks for no WebSocket.
std::string upgrade_reply(std::string_view head) {
  const std::vector<std::string_view> keys = wire::list_items(head, "sec-websocket-key");
  const std::vector<std::string_view> protocols = wire::list_items(head, "sec-websocket-protocol");
  if (!head.starts_with("GET ") || keys.size() != 1 ||
      wire::list_items(head, "sec-websocket-version") != std::vector<std::string_view>{"13"})
    return {};
  const bool has_protocol = !protocols.empty() && wire::is_token(protocols.front());
  return fmt::format(
      "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: "
      "Upgrade\r\nSec-WebSocket-Accept: {}\r\n{}\r\n",
      wire::accept_key_for(keys.front()),
      has_protocol ? fmt::format("Sec-WebSocket-Protocol: {}\r\n", protocols.front()) : "");
}

/// Returns false if the connection is to end after `output`.
bool echo_frames(wire::websocket_reader& reader, std::string_view input, std::string& output) {
  while (!input.empty()) {
    const result<bool> is_whole = reader.read(input);
    if (!is_whole) {
      wire::append_frame(output, wire::opcode::close,
                         wire::close_payload(wire::close_code_for(is_whole.error())));
      return false;
    }
    const auto [kind, payload] = reader.current();
    if (!*is_whole || kind == wire::opcode::pong) continue;
    wire::append_frame(output, kind == wire::opcode::ping ? wire::opcode::pong : kind, payload);
    if (kind == wire::opcode::close) return false;
  }
  reader.drop_current();
  return true;
}

class websocket_service final : public service {
 public:
  explicit websocket_service(duration patience) : patience_(patience) {}

  task<> serve(io::socket peer) override {
    std::string head;
    const time_point deadline = peer.loop().woke_at() + patience_;
    while (wire::find_head_end(head) == 0) {
      const result<io::lease> received = co_await peer.recv(deadline);
      if (!received || head.size() > wire::max_request_head_size) co_return;
      head += received->bytes();
    }
    const std::size_t head_size = wire::find_head_end(head);
    std::string output = upgrade_reply(std::string_view(head).substr(0, head_size));
    wire::websocket_reader reader(true);
    bool goes_on = !output.empty() && echo_frames(reader, std::string_view(head).substr(head_size), output);
    if (output.empty())
      output = status_reply(426, head.starts_with("HEAD "), persistence::close,
                            "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n");
    std::string().swap(head);

    while (true) {
      const error failure = co_await send_patiently(peer, output, patience_);
      if (failure || !goes_on) break;
      clear_for_reuse(output);
      const result<io::lease> received = co_await peer.recv(peer.loop().woke_at() + patience_);
      goes_on = received && echo_frames(reader, received->bytes(), output);
    }
  }

 private:
  duration patience_;
};

}  // namespace

std::unique_ptr<service> make_websocket_service(const server_options& options) {
  return std::make_unique<websocket_service>(options.idle_timeout);
}

}  // namespace cowrk::serve
