#include "client/channel.hpp"

namespace cowrk::client {
namespace {

std::unique_ptr<channel> make_channel(context& thread, route& to) {
  if (!to.url.is_http()) return make_echo_channel(thread, to);
  return thread.options.http2 ? make_http2_channel(thread, to) : make_http1_channel(thread, to);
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

void connection::add(std::size_t route_index) {
  channels_.resize(std::max(channels_.size(), route_index + 1));
  channels_[route_index] = make_channel(thread_, routes_[route_index]);
}

}  // namespace cowrk::client
