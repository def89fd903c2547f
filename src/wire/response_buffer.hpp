#pragma once

#include <string>

#include "core/buffer_reuse.hpp"
#include "wire/response_sink.hpp"

namespace cowrk::wire {

/// The longest body that is kept for a script. Bodies that are only counted have no limit.
inline constexpr std::size_t max_kept_body_size = std::size_t{64} * 1024 * 1024;
inline constexpr error body_too_large{"body_too_large"};

/// A sink that keeps the whole response, for `on_end` to use.
class response_buffer : public response_sink {
 public:
  bool on_head(unsigned code, std::string_view text) override {
    status = static_cast<int>(code);
    head = text;
    body.clear();
    return true;
  }

  error on_data(std::string_view bytes) final {
    if (body.size() + bytes.size() > max_kept_body_size) return body_too_large;
    body += bytes;
    return {};
  }

  error on_trailer(std::string_view name, std::string_view value) final {
    // Scripts see HTTP/2's trailers among its fields, but not HTTP/1.1's, which wrk hides too.
    if (!head.starts_with("HTTP/2 ") && !head.starts_with("HTTP/3 ")) return {};
    head.append(name).append(": ").append(value).append("\r\n");
    return head.size() > max_head_size ? head_too_large : error{};
  }

  void on_failure() noexcept final { drop(); }

  /// Lets go of a response that has been used.
  void drop() noexcept {
    clear_for_reuse(head);
    clear_for_reuse(body);
  }

  int status = 0;
  /// The status line and the fields, each ended by CRLF.
  std::string head;
  std::string body;

 protected:
  ~response_buffer() = default;
};

}  // namespace cowrk::wire
