#include "modules/xdp/table_watcher.hpp"

#include <linux/rtnetlink.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "modules/xdp/refusal.hpp"

namespace cowrk::xdp {

table_watcher::table_watcher(look_function look)
    : look_(std::move(look)),
      changes_(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE)),
      wake_ups_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  const sockaddr_nl groups{.nl_family = AF_NETLINK,
                           .nl_groups = RTMGRP_LINK | RTMGRP_NEIGH | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE};
  if (!changes_ || !wake_ups_ ||
      ::bind(changes_.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0)
    refuse("watch the kernel's routes", errno);
  thread_ = std::thread([this] { run(); });
}

table_watcher::~table_watcher() {
  is_stopping_ = true;
  wake();
  thread_.join();
}

void table_watcher::wake() const { eventfd_write(wake_ups_.get(), 1); }

void table_watcher::run() const {
  using namespace std::chrono_literals;
  using std::chrono::steady_clock;
  // The worker that started this thread may be pinned, and the main thread is not.
  if (cpu_set_t all; sched_getaffinity(getpid(), sizeof all, &all) == 0)
    sched_setaffinity(0, sizeof all, &all);
  steady_clock::time_point due;
  steady_clock::time_point rested;
  while (!is_stopping_) {
    const auto started = steady_clock::now();
    const bool is_waiting = look_(started >= due);
    const auto ended = steady_clock::now();
    if (started >= due) {
      // Not every change is announced.
      due = ended + 1s;
      // Tables that never stand still must not take a worker's core.
      rested = ended + std::min<steady_clock::duration>(50 * (ended - started), 1s);
    }
    // While a look is already due, more news would change nothing.
    const bool wants_news = is_waiting || due > rested;
    std::array<pollfd, 2> sources{{{wake_ups_.get(), POLLIN, 0}, {changes_.get(), POLLIN, 0}}};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(due - ended);
    ::poll(sources.data(), wants_news ? 2 : 1,
           static_cast<int>(std::clamp(left, 0ms, is_waiting ? 20ms : 1000ms).count()));
    eventfd_t count = 0;
    eventfd_read(wake_ups_.get(), &count);
    // What they say does not matter, and so neither does the loss of some.
    while (::recv(changes_.get(), nullptr, 0, 0) >= 0 || errno == ENOBUFS) due = rested;
  }
}

}  // namespace cowrk::xdp
