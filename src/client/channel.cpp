#include "client/channel.hpp"

#include "client/other_origins.hpp"

namespace cowrk::client {
namespace {

std::unique_ptr<channel> make_channel(context& thread, route& to) {
  if (to.url.is_udp()) return make_datagram_channel(thread, to);
  if (to.url.is_raw()) return make_echo_channel(thread, to);
  if (to.url.is_websocket())
    return thread.options.receives_only ? make_subscription_channel(thread, to)
                                        : make_websocket_channel(thread, to);
  return thread.options.multiplexes() ? make_multiplexed_channel(thread, to) : make_http1_channel(thread, to);
}

}  // namespace

task<bool> channel::open_for(request_tracker& tracker, std::size_t first) {
  while (!is_open()) {
    const error failure = co_await open(tracker.request(first).step);
    if (failure && !tracker.retries_connect) {
      tracker.give_up(failure);
      co_return false;
    }
  }
  co_return true;
}

channel& connection::multiplexed_to(std::size_t route_index) {
  if (thread_.options.multiplexes()) return to(route_index);
  if (!multiplexed_channels_)
    multiplexed_channels_ = std::make_unique<decltype(multiplexed_channels_)::element_type>();
  std::unique_ptr<channel>& own = (*multiplexed_channels_)[route_index];
  if (!own) own = make_multiplexed_channel(thread_, routes_[route_index]);
  return *own;
}

other_origins& connection::others() {
  if (!others_) others_ = std::make_shared<other_origins>(thread_, routes_);
  return *others_;
}

void connection::add(std::size_t route_index) {
  channels_.resize(std::max(channels_.size(), route_index + 1));
  channels_[route_index] = make_channel(thread_, routes_[route_index]);
}

}  // namespace cowrk::client
