#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "io/operation.hpp"

namespace cowrk::io {

/// Tells the readiness executor which sockets have become ready.
class poller {
 public:
  virtual ~poller() = default;

  /// Called before the first wait on a socket. Returns 0 or an errno value.
  virtual int add(socket_state& socket) = 0;
  /// Whether it reports every change by itself, even on a socket that nobody waits on.
  [[nodiscard]] virtual bool edge_triggered() const { return false; }
  /// Waits until `until` at the latest, updates the sockets' flags and lists them in `ready`.
  virtual void wait(std::deque<socket_state>& sockets, time_point until,
                    std::vector<socket_state*>& ready) = 0;

  std::uint64_t system_calls = 0;
};

std::unique_ptr<poller> make_epoll_poller();
std::unique_ptr<poller> make_poll_poller();
std::unique_ptr<poller> make_select_poller();

}  // namespace cowrk::io
