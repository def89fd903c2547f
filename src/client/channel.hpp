#pragma once

#include <memory>

#include "client/dial.hpp"
#include "client/request_tracker.hpp"

namespace cowrk::client {

/// A connection to one origin, in one protocol. It reconnects by itself.
class channel {
 public:
  channel(context& thread, route& to) : thread_(thread), route_(to) {}
  channel(const channel&) = delete;
  channel& operator=(const channel&) = delete;
  virtual ~channel() = default;

  [[nodiscard]] virtual bool is_open() const = 0;
  /// One attempt to connect. A failure is counted, and followed by a pause.
  virtual task<error> open(step_index step) = 0;
  /// Sends the tracker's batch, and returns when each of its requests has ended.
  virtual task<> exchange(request_tracker& tracker) = 0;
  /// After an exchange was cancelled: readies the channel for the next. The caller shields it from
  /// cancellation.
  virtual task<> recover() { co_return; }
  /// For a channel that nobody uses. Once this has returned, it may be destroyed while the loop goes on.
  virtual task<> shut_down() { co_return; }

 protected:
  /// Opens the channel for the queued requests, of which `first` is the first. Gives false if it gave them
  /// up.
  task<bool> open_for(request_tracker& tracker, std::size_t first);

  context& thread_;
  route& route_;
  connect_backoff backoff_;
};

std::unique_ptr<channel> make_http1_channel(context& thread, route& to);
std::unique_ptr<channel> make_echo_channel(context& thread, route& to);
std::unique_ptr<channel> make_datagram_channel(context& thread, route& to);
std::unique_ptr<channel> make_multiplexed_channel(context& thread, route& to);
std::unique_ptr<channel> make_websocket_channel(context& thread, route& to);
std::unique_ptr<channel> make_subscription_channel(context& thread, route& to);

class other_origins;

/// One of the -c connections: a channel for each origin, made when it is first needed.
class connection {
 public:
  connection(context& thread, route_table& routes) : thread_(thread), routes_(routes) {}

  channel& to(std::size_t route_index) {
    if (route_index >= channels_.size() || !channels_[route_index]) [[unlikely]]
      add(route_index);
    return *channels_[route_index];
  }
  /// The same over HTTP/2, if the run speaks HTTP/1.1.
  channel& multiplexed_to(std::size_t route_index);
  /// The channels to origins that have no index.
  other_origins& others();

 private:
  void add(std::size_t route_index);

  context& thread_;
  route_table& routes_;
  boost::container::small_vector<std::unique_ptr<channel>, 1> channels_;
  std::unique_ptr<std::map<std::size_t, std::unique_ptr<channel>>> multiplexed_channels_;
  std::shared_ptr<other_origins> others_;
};

}  // namespace cowrk::client
