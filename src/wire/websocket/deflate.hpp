#pragma once

#include <cowrk/result.hpp>

#include <memory>
#include <string>
#include <string_view>

#include "core/buffer_reuse.hpp"

struct z_stream_s;

// WebSocket's permessage-deflate, by RFC 7692.
namespace cowrk::wire {

/// What the server's answer demands of the client's compression.
struct deflate_terms {
  int window_bits = 15;
  bool keeps_context = true;
};

class message_deflater {
 public:
  explicit message_deflater(deflate_terms terms);
  message_deflater(const message_deflater&) = delete;
  message_deflater& operator=(const message_deflater&) = delete;
  ~message_deflater();

  /// The view lasts until the next call.
  std::string_view deflate(std::string_view message);
  void drop_output() noexcept { clear_for_reuse(output_); }

 private:
  std::unique_ptr<z_stream_s> stream_;
  std::string output_;
  bool keeps_context_;
};

class message_inflater {
 public:
  message_inflater();
  message_inflater(const message_inflater&) = delete;
  message_inflater& operator=(const message_inflater&) = delete;
  ~message_inflater();

  /// The view lasts until the next call.
  result<std::string_view> inflate(std::string_view message);
  void drop_output() noexcept { clear_for_reuse(output_); }

 private:
  error feed(std::string_view bytes, bool& has_ended);

  std::unique_ptr<z_stream_s> stream_;
  std::string output_;
};

}  // namespace cowrk::wire
