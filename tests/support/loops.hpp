#pragma once

#include <cowrk/join.hpp>

#include "support/catch.hpp"
#include "support/emulation.hpp"
#include "support/sockets.hpp"

// For tests of the public event loop.
namespace cowrk::test {

inline const char* any_executor() {
  if (is_emulated()) return GENERATE("epoll", "poll", "select");
  return GENERATE("auto", "uring", "uring-nb", "epoll", "poll", "select");
}

inline task<> connect_and_play(cowrk::listener& server, task<> (*script)(stream&, stream&)) {
  auto [near_end, far_end] = co_await when_all(connect("tcp://" + server.address()), server.accept());
  REQUIRE((near_end && far_end));
  co_await script(*near_end, *far_end);
}

/// Runs `script` with both ends of a connection, and checks that no descriptor is left behind.
inline void with_streams(task<> (*script)(stream&, stream&)) {
  const char* const executor = any_executor();
  INFO(executor);
  const auto before = open_descriptors();
  {
    event_loop loop(executor);
    cowrk::listener server = loop.listen("127.0.0.1:0");
    loop.run(connect_and_play(server, script));
  }
  CHECK(open_descriptors() == before);
}

}  // namespace cowrk::test
