#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "wire/event.hpp"

// The messages in the body of a gRPC call: each has a flag byte and its length in front.
namespace cowrk::wire {

/// Finds those messages, wherever the body is split.
class grpc_reader {
 public:
  /// Consumes `input` up to the end of the next message. Gives false if it ran out first. The message's bytes
  /// are appended to `kept`, unless that is null.
  result<bool> read(std::string_view& input, std::string* kept);

  /// Of the last message.
  [[nodiscard]] bool is_compressed() const noexcept { return is_compressed_; }
  [[nodiscard]] bool is_between_messages() const noexcept { return prefix_seen_ == 0; }

 private:
  std::uint32_t left_ = 0;
  std::uint8_t prefix_seen_ = 0;
  bool is_compressed_ = false;
};

void append_grpc_message(std::string& out, std::string_view message);

/// The value of grpc-timeout, which has at most eight digits. It is rounded up.
std::string grpc_timeout(std::chrono::nanoseconds limit);

}  // namespace cowrk::wire
