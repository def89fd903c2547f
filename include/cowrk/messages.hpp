#pragma once

#include <cowrk/http.hpp>
#include <cowrk/task.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

// What a scenario gets from event streams, WebSockets and gRPC calls. `user` opens them.
namespace cowrk {

enum class step_id : std::uint16_t;

namespace detail {
class inbox;
class event_feed;
struct websocket_state;
}  // namespace detail

namespace errors {
/// The server has ended the stream in order. It is no failure.
inline constexpr error stream_ended{"stream_ended"};
}  // namespace errors

namespace http {

/// A server-sent event, a WebSocket message, or a gRPC message as JSON.
class message {
 public:
  [[nodiscard]] const std::string& text() const noexcept { return content_.body(); }
  /// An event's type; for a WebSocket, "text" or "binary".
  [[nodiscard]] const std::string& type() const noexcept { return type_; }
  /// The stream's last event id.
  [[nodiscard]] const std::string& id() const noexcept { return id_; }

  // As for a response.
  [[nodiscard]] std::optional<std::string> json(std::string_view pointer) const {
    return content_.json(pointer);
  }
  [[nodiscard]] std::string json_string(std::string_view pointer) const {
    return content_.json_string(pointer);
  }
  [[nodiscard]] std::optional<double> json_number(std::string_view pointer) const {
    return content_.json_number(pointer);
  }
  [[nodiscard]] std::vector<std::string> json_array(std::string_view pointer) const {
    return content_.json_array(pointer);
  }

 private:
  friend detail::inbox;

  response content_;
  std::string type_;
  std::string id_;
};

/// One request whose response is server-sent events. They are timed as they arrive, and wait here to be
/// taken. It must not outlive its user.
class event_stream {
 public:
  event_stream() noexcept = default;
  event_stream(event_stream&& other) noexcept = default;
  event_stream& operator=(event_stream&& other) noexcept;
  ~event_stream() { close(); }

  /// The status and the headers. If no stream opened, it also has the body or the failure.
  [[nodiscard]] const response& head() const noexcept { return head_; }
  /// After the last event it gives `errors::stream_ended`, or the failure, which has been counted.
  task<result<message>> next();
  /// Leaves the stream. That counts as its response.
  void close() noexcept;

 private:
  friend detail::event_feed;

  std::shared_ptr<detail::event_feed> feed_;
  response head_;
};

/// It answers pings by itself, and keeps the messages that come until they are taken. One task may receive
/// while another sends. It must not outlive its user.
class websocket {
 public:
  websocket() noexcept = default;
  websocket(websocket&& other) noexcept = default;
  websocket& operator=(websocket&& other) noexcept;
  ~websocket() { close(); }

  [[nodiscard]] bool is_open() const noexcept;
  /// The one that the server chose, if any.
  [[nodiscard]] std::string subprotocol() const;

  /// Sends `text`, and gives the first message that comes after it. That is one request of the step.
  task<result<message>> ask(step_id step, std::string text);
  task<result<message>> ask(std::string_view step_name, std::string text);

  /// Text must be UTF-8. A failure closes the socket.
  task<error> send(std::string text);
  task<error> send_binary(std::string bytes);
  /// The next message. After --timeout it gives `errors::timeout`, and the socket stays open. After the last
  /// message it gives `errors::stream_ended`, or a failure such as "ws_close_1011".
  task<result<message>> recv();

  void close() noexcept;

 private:
  friend detail::websocket_state;

  std::shared_ptr<detail::websocket_state> state_;
};

/// How a gRPC call has ended. Anything but OK has been counted as an error.
struct grpc_reply {
  /// Such as "OK" or "NOT_FOUND".
  std::string status;
  /// The server's message, or the cause of a failure.
  std::string detail;
  std::vector<message> messages;

  [[nodiscard]] bool ok() const noexcept { return status == "OK"; }
  /// From the last message; empty without one.
  [[nodiscard]] std::string json_string(std::string_view pointer) const {
    return messages.empty() ? std::string() : messages.back().json_string(pointer);
  }
};

}  // namespace http
}  // namespace cowrk
