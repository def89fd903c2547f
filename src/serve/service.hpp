#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/socket.hpp"
#include "net/url.hpp"

namespace cowrk::serve {

enum class service_kind : std::uint8_t { echo, hello, files, websocket, events, metrics };

struct server_options {
  service_kind kind = service_kind::hello;
  net::host_port listen{"127.0.0.1", 8080};
  std::size_t threads = 1;
  std::size_t processes = 1;
  bool thread_per_connection = false;
  io::executor_options executor;
  std::vector<int> pin;
  /// For a whole request to come, or for a send to make progress.
  duration idle_timeout = std::chrono::seconds(60);
  bool close_after_reply = false;

  std::size_t body_size = 13;
  duration delay{};
  int status = 200;
  /// For the events: `delay` comes before the first token, and this between the others. Zero tokens are no
  /// end.
  duration gap = std::chrono::milliseconds(20);
  std::uint64_t tokens = 16;

  std::string root;
  bool ring_file_io = false;

  /// Gives the text of /metrics. It is called on the server's thread.
  std::function<std::string()> metrics;
};

/// What one thread does with each connection. The same coroutine runs on every executor.
class service {
 public:
  virtual ~service() = default;
  virtual task<> serve(io::socket peer) = 0;
};

std::unique_ptr<service> make_echo_service(const server_options& options);
std::unique_ptr<service> make_hello_service(const server_options& options);
std::unique_ptr<service> make_websocket_service(const server_options& options);
std::unique_ptr<service> make_event_service(const server_options& options);
std::unique_ptr<service> make_metrics_service(const server_options& options);
/// Throws a setup_error if the directory cannot be served.
std::unique_ptr<service> make_file_service(const server_options& options);

/// Sends all of `bytes`; it fails if the peer takes nothing for `patience`.
inline task<error> send_patiently(io::socket& peer, std::string_view bytes, duration patience,
                                  bool more_follows = false) {
  while (!bytes.empty()) {
    const result<std::size_t> sent =
        co_await peer.send(bytes, peer.loop().woke_at() + patience, more_follows);
    if (!sent) co_return sent.error();
    bytes.remove_prefix(*sent);
  }
  co_return error{};
}

}  // namespace cowrk::serve
