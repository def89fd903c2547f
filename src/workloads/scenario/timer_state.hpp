#pragma once

#include <cowrk/user.hpp>

#include "client/request_tracker.hpp"

namespace cowrk::detail {

/// Times a request whose text only the scenario knows. It can be used again and again.
struct timer_state {
  explicit timer_state(client::context& thread) : tracker(thread) {}
  timer_state(const timer_state&) = delete;
  timer_state& operator=(const timer_state&) = delete;
  ~timer_state() { release(); }

  /// The request is out from now on. `to` is null where only the scenario knows which server it is timing.
  void start(user_state& owner, step_id step, const client::route* to = nullptr);
  /// Counts the `failure`, or else a response, which is wrong if it has a `miss`.
  void end(error failure, error miss = {});

  /// Null while it is not running.
  user_state* user = nullptr;
  /// The one that its user started next. It is only prefetched.
  const timer_state* follower = nullptr;
  std::vector<std::size_t> transactions;
  client::request_tracker tracker;

 private:
  void release() noexcept;
};

}  // namespace cowrk::detail
