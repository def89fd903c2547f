#pragma once

#include <memory>
#include <vector>

#include "client/dial.hpp"
#include "client/request_tracker.hpp"

namespace cowrk::engine {

/// A connection to one origin, in one protocol. It reconnects by itself.
class channel {
 public:
  channel(worker& owner, route& way) : owner_(owner), route_(way) {}
  channel(const channel&) = delete;
  channel& operator=(const channel&) = delete;
  virtual ~channel() = default;

  [[nodiscard]] virtual bool is_open() const = 0;
  /// One attempt to connect. A failure is counted, and followed by a pause.
  virtual task<error> open(step_index step) = 0;
  /// Sends the flight's batch, and returns when each of its requests has ended.
  virtual task<> exchange(flight& trip) = 0;

 protected:
  /// Opens the channel for the requests from `first` on. Gives false if it gave them up.
  task<bool> open_for(flight& trip, std::size_t first);

  worker& owner_;
  route& route_;
  connect_backoff backoff_;
};

std::unique_ptr<channel> make_http1_channel(worker& owner, route& way);
std::unique_ptr<channel> make_echo_channel(worker& owner, route& way);
std::unique_ptr<channel> make_http2_channel(worker& owner, route& way);

/// One of the -c connections: a channel for each origin, made when it is first needed.
class connection {
 public:
  explicit connection(worker& owner) : owner_(owner) {}

  channel& to(std::size_t route_index) {
    if (route_index >= channels_.size() || !channels_[route_index]) [[unlikely]]
      add(route_index);
    return *channels_[route_index];
  }

 private:
  void add(std::size_t route_index);

  worker& owner_;
  std::vector<std::unique_ptr<channel>> channels_;
};

}  // namespace cowrk::engine
