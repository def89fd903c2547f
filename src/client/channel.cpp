#include "client/channel.hpp"

#include "engine/worker.hpp"

namespace cowrk::engine {

task<bool> channel::open_for(flight& trip, std::size_t first) {
  while (!is_open()) {
    const error failure = co_await open(trip.batch.slots[first].step);
    if (failure && !trip.insists) {
      trip.give_up(first, failure);
      co_return false;
    }
  }
  co_return true;
}

void connection::add(std::size_t route_index) {
  channels_.resize(std::max(channels_.size(), route_index + 1));
  route& way = owner_.route_at(route_index);
  if (!way.url.is_http()) {
    channels_[route_index] = make_echo_channel(owner_, way);
  } else {
    channels_[route_index] =
        owner_.plan().http2 ? make_http2_channel(owner_, way) : make_http1_channel(owner_, way);
  }
}

}  // namespace cowrk::engine
