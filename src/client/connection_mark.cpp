#include "client/connection_mark.hpp"

#include <utility>

namespace cowrk::client {

connection_mark connection_register::enter(const net::address& remote, time_point started,
                                           time_point connected, time_point ready) {
  const auto microseconds = [](duration span) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(to_microseconds(span), UINT32_MAX));
  };
  return {std::exchange(next_, next_ + step_),
          text_of(remote),
          ready,
          microseconds(connected - started),
          microseconds(ready - connected),
          true};
}

const metrics::shared_text* connection_register::text_of(const net::address& remote) {
  const std::string_view bytes(reinterpret_cast<const char*>(remote.get()), remote.size);
  if (const auto known = addresses_.find(bytes); known != addresses_.end()) return &known->second;
  if (addresses_.size() == most_addresses) return nullptr;
  return &addresses_.emplace(bytes, std::make_shared<const std::string>(remote.text())).first->second;
}

}  // namespace cowrk::client
