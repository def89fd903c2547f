#pragma once

#include "support/catch.hpp"
#include "support/emulation.hpp"
#include "support/sockets.hpp"

namespace cowrk::test {

/// Runs `body` on each executor, in each of its modes, and checks that no descriptor is left behind.
template <class Body>
void on_every_executor(Body body) {
  using namespace std::chrono_literals;
  using io::executor_kind;
  const std::vector<std::pair<std::string, io::executor_options>> variants{
      {"uring", {executor_kind::uring}},
      {"uring, one-shot", {.kind = executor_kind::uring, .multishot = false}},
      {"uring, one entry and one buffer",
       {.kind = executor_kind::uring, .queue_depth = 1, .recv_buffer = 512, .ring_buffers = 1}},
      {"uring, sqpoll", {.kind = executor_kind::uring, .sqpoll_idle = 1ms}},
      {"uring-nb", {executor_kind::uring_unbatched}},
      {"epoll", {executor_kind::epoll}},
      {"poll", {executor_kind::poll}},
      {"select", {executor_kind::select}},
      {"blocking", {executor_kind::blocking}}};
  for (const auto& [name, options] : variants) {
    if (is_emulated() && name.starts_with("uring")) continue;
    DYNAMIC_SECTION(name) {
      const auto before = open_descriptors();
      body(*io::make_executor(options));
      // A polling kernel thread closes in its own time.
      for (int i = 0; i < 500 && open_descriptors() != before; ++i) usleep(10'000);
      CHECK(open_descriptors() == before);
    }
  }
}

/// Bytes in which one that is lost or out of place shows.
inline std::string pattern(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i % 251);
  return bytes;
}

}  // namespace cowrk::test
