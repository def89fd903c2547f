#include "client/connection_mark.hpp"

namespace cowrk::client {

connection_mark connection_register::enter(const net::address& remote, time_point started,
                                           time_point connected, time_point ready) {
  return {ready,
          to_short_microseconds(connected - started),
          to_short_microseconds(ready - connected),
          ++entered_,
          index_of(remote),
          true};
}

std::uint16_t connection_register::index_of(const net::address& remote) {
  const std::string_view bytes(reinterpret_cast<const char*>(remote.get()), remote.size);
  if (const auto known = indexes_.find(bytes); known != indexes_.end()) return known->second;
  if (texts_.size() == most_addresses) return 0;
  texts_.push_back(std::make_shared<const std::string>(remote.text()));
  return indexes_[std::string(bytes)] = static_cast<std::uint16_t>(texts_.size());
}

}  // namespace cowrk::client
