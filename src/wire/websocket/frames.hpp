#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "wire/event.hpp"
#include "wire/websocket/deflate.hpp"

// WebSocket's framing, by RFC 6455, for either end.
namespace cowrk::wire {

enum class opcode : std::uint8_t { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };

inline constexpr error ws_protocol_error{"ws_protocol_error"};
inline constexpr error ws_invalid_utf8{"ws_invalid_utf8"};
inline constexpr std::uint16_t normal_closure = 1000;
/// Stands for a close frame without a code.
inline constexpr std::uint16_t no_close_code = 1005;

/// A whole message, or a control frame.
struct websocket_message {
  opcode kind = opcode::binary;
  std::string_view payload;
};

/// Finds the messages in a stream of frames, wherever it is split.
class websocket_reader {
 public:
  /// A client's frames must be masked, and a server's must not.
  explicit websocket_reader(bool from_client = false) : from_client_(from_client) {}

  /// Set it if permessage-deflate was agreed.
  std::unique_ptr<message_inflater> inflater;

  /// Consumes `input` up to the end of the next message or control frame. Gives false if it ran out first.
  /// Do not call it again after an error.
  result<bool> read(std::string_view& input) {
    std::size_t unlimited = SIZE_MAX;
    return read(input, unlimited);
  }
  /// The same, but it also gives false once it has inflated `allowance` bytes. It then `is_behind`, and goes
  /// on at the next call, whose input may be empty.
  result<bool> read(std::string_view& input, std::size_t& allowance);
  [[nodiscard]] bool is_behind() const noexcept { return inflater && inflater->is_behind(); }
  /// Until the next `read` or `drop_current`, and for as long as the input lasts.
  [[nodiscard]] const websocket_message& current() const noexcept { return current_; }
  /// Lets go of that message, since the next may be a long time coming.
  void drop_current() noexcept;

 private:
  bool take_short_message(std::string_view& input);
  result<bool> read_frames(std::string_view& input, std::size_t& allowance);
  result<bool> read_header(std::string_view& input);
  error begin_frame(std::string_view header);
  /// Returns false if the frame goes on.
  bool read_payload(std::string_view& input, std::string_view& whole);
  result<bool> end_message(std::string_view payload, std::size_t& allowance);

  websocket_message current_;
  /// Of the frame that is being read.
  std::uint64_t payload_left_ = 0;
  std::array<char, 4> mask_{};
  opcode frame_kind_ = opcode::continuation;
  bool is_in_frame_ = false;
  bool is_final_ = true;
  /// Of the message that is being read; `continuation` between messages.
  opcode message_kind_ = opcode::continuation;
  bool is_compressed_ = false;
  bool from_client_;
  /// The start of a header, or a control frame's payload.
  std::string small_;
  std::string message_;
};

/// Appends one whole frame. A client gives a `mask`.
void append_frame(std::string& out, opcode kind, std::string_view payload,
                  const std::optional<std::uint32_t>& mask = {}, bool is_compressed = false);

/// The code in a close frame that the reader has given.
std::uint16_t close_code_of(std::string_view payload);
/// The payload of a close frame.
std::string close_payload(std::uint16_t code);
/// The code with which to close after the reader has given that error.
std::uint16_t close_code_for(error problem);

bool is_utf8(std::string_view bytes);

}  // namespace cowrk::wire
