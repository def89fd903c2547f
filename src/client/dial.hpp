#pragma once

#include "client/context.hpp"
#include "client/route.hpp"
#include "net/stream.hpp"

namespace cowrk::client {

/// What a connection is for, if that may differ from the run's protocol. These always tunnel through a proxy.
enum class purpose : std::uint8_t { usual, http2, websocket };

struct endpoints {
  /// A copy, since a script may change the route while the kernel still reads the address.
  net::address remote;
  io::address_view local;
};

/// Takes the next of the server's addresses, and of the local ones.
endpoints next_endpoints(const context& thread, route& to);

/// A failed connect belongs to no arrival, so it would otherwise be in no group.
void count_for_address(context& thread, const net::address& remote, error failure);

/// Opens `stream` along the route: TCP, then a proxy's tunnel, then TLS. Times each part.
/// On failure the stream is closed, and only the address's group has counted it yet.
task<error> dial(context& thread, route& to, net::stream& stream, connection_mark& mark,
                 purpose use = purpose::usual);

/// Counts failed connects, and spaces the attempts out so that a dead server cannot spin the thread.
class connect_backoff {
 public:
  /// `started` is when the attempt did.
  io::waiter after_failure(context& thread, metrics::step_index step, error cause, time_point started);
  /// The pause alone, for a failure that is counted elsewhere.
  io::waiter pause(io::executor& loop);
  void after_success() noexcept { failures_ = 0; }

 private:
  unsigned failures_ = 0;
};

}  // namespace cowrk::client
