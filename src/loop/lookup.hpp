#pragma once

#include "io/executor.hpp"
#include "net/address.hpp"
#include "net/url.hpp"

namespace cowrk::detail {

/// If set, it hears of each server that this thread's tasks are about to connect to.
inline thread_local std::function<void(const net::host_port&)> on_look_up;

/// The server's addresses, or none. A name is resolved on another thread.
task<std::vector<net::address>> look_up(io::executor& loop, net::host_port server);

}  // namespace cowrk::detail
