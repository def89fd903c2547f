#pragma once

#include <cowrk/task.hpp>

#include <algorithm>
#include <memory>
#include <string>

#include "core/clock.hpp"

namespace cowrk::client {

struct context;
struct route;
class websocket_connection;

/// Once a greeting or a pushed message has been taken for a reply, a busy WebSocket always has a request
/// waiting for the next message, and nothing looks wrong. The surplus shows only when nothing more is sent.
/// So a thread goes on listening after its last request.
class surplus_watch {
 public:
  /// More than any greeting has.
  static constexpr unsigned many_replies = 16;

  /// `is_proven` is whether its connection has had an echo, or many replies.
  void note_reply(duration took, bool is_proven) noexcept {
    is_needed_ = true;
    slowest_ = std::max(slowest_, took);
    is_proven_ = is_proven_ || is_proven;
  }
  /// The very first message on `socket` was taken for a reply, and may have been a greeting.
  void suspect(const websocket_connection& socket);
  /// A connection has ended before it could be listened to.
  void note_close() noexcept { has_lost_one_ = true; }

  /// Call it when the books have closed. Any surplus is counted in them all the same.
  void start(context& thread);
  [[nodiscard]] bool is_listening(time_point now) const noexcept { return now < end_ || is_probing_; }

 private:
  task<> probe(context& thread, duration patience);

  duration slowest_{};
  time_point end_;
  std::shared_ptr<route> suspect_route_;
  std::shared_ptr<const std::string> suspect_opening_;
  bool is_needed_ = false;
  bool is_proven_ = false;
  bool has_lost_one_ = false;
  bool is_probing_ = false;
};

}  // namespace cowrk::client
