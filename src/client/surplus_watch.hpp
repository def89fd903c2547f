#pragma once

#include <algorithm>

#include "core/clock.hpp"

namespace cowrk::client {

/// Once a greeting or a pushed message has been taken for a reply, a busy WebSocket always has a request
/// waiting for the next message, and nothing looks wrong. The surplus shows only when nothing more is sent.
/// So a thread goes on listening after its last request, and this says for how long.
class surplus_watch {
 public:
  /// More than any greeting has.
  static constexpr unsigned many_replies = 16;

  /// Only one finished connection at a time is held open to be listened to.
  bool is_holding_one = false;

  /// A reply has come that may have shifted. `had_true_reply` is whether its connection has had an
  /// echo, or many replies.
  void note_reply(duration took, bool had_true_reply) noexcept {
    is_needed_ = true;
    slowest_ = std::max(slowest_, took);
    had_true_reply_ = had_true_reply_ || had_true_reply;
  }

  /// A reply that is still open, and then a surplus one, each come within about the slowest gap so far. But a
  /// few messages may all have been greetings, and tell nothing of the time that a reply takes.
  [[nodiscard]] duration patience(duration timeout) const noexcept {
    using namespace std::chrono_literals;
    const duration least = had_true_reply_ ? duration(250ms) : duration(2s);
    return is_needed_ ? std::min(timeout, std::max(least, 3 * slowest_)) : duration();
  }

 private:
  duration slowest_{};
  bool is_needed_ = false;
  bool had_true_reply_ = false;
};

}  // namespace cowrk::client
