#pragma once

#include <cowrk/result.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/buffer_reuse.hpp"
#include "wire/held_input.hpp"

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

  /// Takes what it makes from `allowance`, and gives false if that ran out first. Then call it again, with an
  /// empty `message`.
  result<bool> inflate(std::string_view message, std::size_t& allowance);
  [[nodiscard]] bool is_behind() const noexcept { return phase_ != phase::idle; }
  /// The inflated message, until the next.
  [[nodiscard]] std::string_view output() const noexcept { return output_; }
  void drop_output() noexcept { clear_for_reuse(output_); }

 private:
  enum class phase : std::uint8_t { idle, message, tail };

  std::unique_ptr<z_stream_s> stream_;
  held_input held_;
  std::string output_;
  phase phase_ = phase::idle;
};

}  // namespace cowrk::wire
