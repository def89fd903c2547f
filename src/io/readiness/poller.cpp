#include "io/readiness/poller.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>

#include "core/errors.hpp"
#include "system/descriptor.hpp"

namespace cowrk::io {
namespace {

timespec to_timespec(duration span) { return {span.count() / 1'000'000'000, span.count() % 1'000'000'000}; }

timespec time_left(time_point until) { return to_timespec(std::max(until - clock::now(), duration::zero())); }

/// poll and epoll give their events the same values.
void note_events(socket_state& socket, unsigned events) {
  // That only announces the timestamp of a send, which the next read collects.
  if (socket.timestamped) events &= ~unsigned{EPOLLERR};
  if ((events & (EPOLLIN | EPOLLERR | EPOLLHUP)) != 0) socket.readable = true;
  if ((events & (EPOLLOUT | EPOLLERR | EPOLLHUP)) != 0) socket.writable = true;
  if ((events & (EPOLLRDHUP | EPOLLERR | EPOLLHUP)) != 0) socket.hung_up = true;
}

class epoll_poller final : public poller {
 public:
  epoll_poller() {
    epoll_event event{EPOLLIN | EPOLLET, {nullptr}};
    if (!epoll_ || !timer_ || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, timer_.get(), &event) != 0) {
      fail("cannot set up epoll: {}", describe_errno(errno));
    }
  }

  int add(socket_state& socket) override {
    epoll_event event{EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {&socket}};
    ++system_calls;
    return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket.fd, &event) == 0 ? 0 : errno;
  }

  [[nodiscard]] bool edge_triggered() const override { return true; }

  void wait(std::deque<socket_state>& /*sockets*/, time_point until,
            std::vector<socket_state*>& ready) override {
    const bool waits = until != time_point{};
    // One timer outlasts many waits, where a timeout would be set up and torn down in each.
    if (waits && until < alarm_) {
      const itimerspec once{{}, to_timespec(until.time_since_epoch())};
      timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &once, nullptr);
      alarm_ = until;
      ++system_calls;
    }
    ++system_calls;
    const int count =
        epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), waits ? -1 : 0);
    for (const epoll_event& event : std::span(events_).first(static_cast<std::size_t>(std::max(count, 0)))) {
      if (auto* socket = static_cast<socket_state*>(event.data.ptr)) {
        note_events(*socket, event.events);
        ready.push_back(socket);
      } else {
        alarm_ = never;
      }
    }
  }

 private:
  descriptor epoll_{epoll_create1(EPOLL_CLOEXEC)};
  descriptor timer_{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
  time_point alarm_ = never;
  std::array<epoll_event, 256> events_{};
};

class poll_poller final : public poller {
 public:
  int add(socket_state& /*socket*/) override { return 0; }

  void wait(std::deque<socket_state>& sockets, time_point until, std::vector<socket_state*>& ready) override {
    requests_.clear();
    watched_.clear();
    for (socket_state& socket : sockets) {
      const int events =
          (socket.reader != nullptr ? POLLIN | POLLRDHUP : 0) | (socket.writer != nullptr ? POLLOUT : 0);
      if (events == 0) continue;
      requests_.push_back({socket.fd, static_cast<short>(events), 0});
      watched_.push_back(&socket);
    }
    const timespec timeout = time_left(until);
    ++system_calls;
    if (ppoll(requests_.data(), requests_.size(), &timeout, nullptr) <= 0) return;
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      if (requests_[i].revents == 0) continue;
      note_events(*watched_[i], static_cast<unsigned>(requests_[i].revents));
      ready.push_back(watched_[i]);
    }
  }

 private:
  std::vector<pollfd> requests_;
  std::vector<socket_state*> watched_;
};

class select_poller final : public poller {
 public:
  int add(socket_state& socket) override { return socket.fd < FD_SETSIZE ? 0 : EDOM; }

  void wait(std::deque<socket_state>& sockets, time_point until, std::vector<socket_state*>& ready) override {
    fd_set readers;
    fd_set writers;
    FD_ZERO(&readers);
    FD_ZERO(&writers);
    int highest = -1;
    for (const socket_state& socket : sockets) {
      if (socket.reader != nullptr) FD_SET(socket.fd, &readers);
      if (socket.writer != nullptr) FD_SET(socket.fd, &writers);
      if (socket.reader != nullptr || socket.writer != nullptr) highest = std::max(highest, socket.fd);
    }
    const timespec timeout = time_left(until);
    ++system_calls;
    if (pselect(highest + 1, &readers, &writers, nullptr, &timeout, nullptr) <= 0) return;
    for (socket_state& socket : sockets) {
      const bool readable = socket.reader != nullptr && FD_ISSET(socket.fd, &readers);
      const bool writable = socket.writer != nullptr && FD_ISSET(socket.fd, &writers);
      if (!readable && !writable) continue;
      note_events(socket, (readable ? EPOLLIN : 0U) | (writable ? EPOLLOUT : 0U));
      ready.push_back(&socket);
    }
  }
};

}  // namespace

std::unique_ptr<poller> make_epoll_poller() { return std::make_unique<epoll_poller>(); }
std::unique_ptr<poller> make_poll_poller() { return std::make_unique<poll_poller>(); }
std::unique_ptr<poller> make_select_poller() { return std::make_unique<select_poller>(); }

}  // namespace cowrk::io
