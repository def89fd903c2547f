#pragma once

#include "io/executor.hpp"
#include "net/address.hpp"
#include "net/url.hpp"

namespace cowrk::detail {

/// The server's addresses, or none. A name is resolved on another thread.
task<std::vector<net::address>> look_up(io::executor& loop, net::host_port server);

}  // namespace cowrk::detail
