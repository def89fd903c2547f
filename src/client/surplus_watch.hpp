#pragma once

#include <cowrk/task.hpp>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "core/clock.hpp"
#include "core/list_link.hpp"

namespace cowrk::client {

struct context;
struct route;
class websocket_connection;

/// A socket that nobody reads between its requests.
class surplus_source : public list_link {
 public:
  /// Counts what has come since the last reply.
  virtual void count_surplus() = 0;

 protected:
  ~surplus_source() = default;
};

/// Once a greeting, a pushed message or a second datagram has been taken for a reply, a busy socket always
/// has a request waiting for the next message, and nothing looks wrong. The surplus shows only when nothing
/// more is sent. So a thread goes on listening after its last request.
class surplus_watch {
 public:
  /// More than any greeting has.
  static constexpr unsigned many_replies = 16;

  /// What a connection has taken for replies.
  struct reply_history {
    time_point first_at;
    /// Counted only up to `many_replies`.
    unsigned count = 0;
    /// Whether the first was a copy of its request.
    bool is_echo = false;
  };

  void note_replies(reply_history& replies, std::size_t count, time_point sent_at, time_point now) noexcept {
    if (replies.count == 0) replies.first_at = now;
    replies.count = static_cast<unsigned>(std::min<std::size_t>(replies.count + count, many_replies));
    const bool are_many = replies.count == many_replies;
    is_needed_ = true;
    slowest_ = std::max(slowest_, now - sent_at);
    is_past_greetings_ = is_past_greetings_ || replies.is_echo || are_many;
    has_heard_out_ = has_heard_out_ || replies.is_echo || (are_many && now - replies.first_at >= long_wait);
  }
  /// The very first message on `socket` was taken for a reply, and may have been a greeting.
  void suspect(const websocket_connection& socket);
  /// A connection has ended before it could be listened to.
  void note_close() noexcept { has_lost_one_ = true; }

  /// For a connection that has opened after the run's end. The short ones before it may all have closed too
  /// soon for a late reply, so one may send its request after all, which nothing counts.
  [[nodiscard]] bool allows_late_request() noexcept {
    return is_needed_ && !has_heard_out_ && !std::exchange(has_late_request_, true);
  }

  /// Call it when the books have closed. Any surplus is counted in them all the same.
  void start(context& thread);
  void add(surplus_source& socket) noexcept { unread_.push_back(socket); }
  /// Has each socket that was added count its surplus.
  void look();
  [[nodiscard]] bool is_listening(time_point now) const noexcept { return now < end_ || is_probing_; }

 private:
  /// A first message may only acknowledge its request, and tell nothing of the time that the reply takes.
  static constexpr duration long_wait = std::chrono::seconds(2);

  task<> probe(context& thread, duration patience);

  list_link unread_;
  duration slowest_{};
  time_point end_;
  std::shared_ptr<route> suspect_route_;
  std::shared_ptr<const std::string> suspect_opening_;
  bool is_needed_ = false;
  bool is_past_greetings_ = false;
  /// Whether a late second answer would have shown by now.
  bool has_heard_out_ = false;
  bool has_late_request_ = false;
  bool has_lost_one_ = false;
  bool is_probing_ = false;
};

}  // namespace cowrk::client
