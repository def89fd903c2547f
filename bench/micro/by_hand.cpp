// ping_pong as hand-written loops: the same calls to the kernel, without coroutines or an executor.

#include <sys/epoll.h>

#include "io/uring/ring.hpp"
#include "micro/meter.hpp"
#include "support/sockets.hpp"

namespace cowrk::bench {
namespace {

constexpr std::array<char, 64> ball{};

/// Clients are at even places, each followed by its server.
std::vector<descriptor> open_ends(std::int64_t connections) {
  std::vector<descriptor> ends;
  while (connections-- > 0) {
    auto [client, server] = test::connected_pair();
    ends.push_back(std::move(client));
    ends.push_back(std::move(server));
  }
  return ends;
}

void by_hand_on_epoll(benchmark::State& state, const io::executor_options& /*options*/) {
  const std::vector<descriptor> ends = open_ends(state.range(0));
  const descriptor epoll(epoll_create1(0));
  std::uint64_t calls = 0;
  meter turns(state, [&] { return calls; });
  const auto hit = [&](std::size_t end) {
    if (end % 2 == 0 && !turns.next()) return false;
    ++calls;
    return send(ends[end].get(), ball.data(), ball.size(), 0) > 0;
  };
  std::size_t rallies = 0;
  for (std::size_t end = 0; end < ends.size(); ++end) {
    epoll_event event{EPOLLIN | EPOLLET, {.u64 = end}};
    epoll_ctl(epoll.get(), EPOLL_CTL_ADD, ends[end].get(), &event);
    if (end % 2 == 0 && hit(end)) ++rallies;
  }
  std::array<epoll_event, 256> events{};
  std::array<char, 16384> buffer{};
  while (rallies > 0) {
    ++calls;
    const int count = epoll_wait(epoll.get(), events.data(), events.size(), -1);
    for (int i = 0; i < count; ++i) {
      const std::size_t end = events[i].data.u64;
      ++calls;
      if (recv(ends[end].get(), buffer.data(), buffer.size(), 0) <= 0 || !hit(end)) --rallies;
    }
  }
}

void by_hand_on_uring(benchmark::State& state, const io::executor_options& options) {
  constexpr std::uint64_t sent = UINT32_MAX;
  const std::vector<descriptor> ends = open_ends(state.range(0));
  io::ring ring(options);
  io::buffer_ring buffers(ring, options);
  std::uint64_t calls = 0;
  meter turns(state, [&] { return calls; });
  const auto listen = [&](std::size_t end) {
    io_uring_sqe* sqe = io_uring_get_sqe(ring.get());
    io_uring_prep_recv_multishot(sqe, ends[end].get(), nullptr, 0, 0);
    sqe->flags |= IOSQE_BUFFER_SELECT;
    sqe->buf_group = 0;
    sqe->user_data = end;
  };
  const auto hit = [&](std::size_t end) {
    if (end % 2 == 0 && !turns.next()) return false;
    io_uring_sqe* sqe = io_uring_get_sqe(ring.get());
    io_uring_prep_send(sqe, ends[end].get(), ball.data(), ball.size(), 0);
    sqe->user_data = sent;
    return true;
  };
  std::size_t rallies = 0;
  for (std::size_t end = 0; end < ends.size(); ++end) {
    listen(end);
    if (end % 2 == 0 && hit(end)) ++rallies;
  }
  while (rallies > 0) {
    ++calls;
    io_uring_submit_and_wait(ring.get(), 1);
    for (io_uring_cqe* cqe = nullptr; io_uring_cq_ready(ring.get()) > 0; io_uring_cq_advance(ring.get(), 1)) {
      io_uring_peek_cqe(ring.get(), &cqe);
      if (cqe->user_data == sent) continue;
      if ((cqe->flags & IORING_CQE_F_MORE) == 0) listen(cqe->user_data);
      if (cqe->res == -ENOBUFS) {
        buffers.grow();
        continue;
      }
      if (cqe->res <= 0) fail("recv: {}", describe_errno(-cqe->res));
      buffers.take(static_cast<std::uint16_t>(cqe->flags >> IORING_CQE_BUFFER_SHIFT), 0).reset();
      if (!hit(cqe->user_data)) --rallies;
    }
  }
}

[[maybe_unused]] const bool by_hand_registered =
    on_executors("ping_pong_by_hand", by_hand_on_uring, {"uring"}, "connections", {1, 16, 256}) &&
    on_executors("ping_pong_by_hand", by_hand_on_epoll, {"epoll"}, "connections", {1, 16, 256});

}  // namespace
}  // namespace cowrk::bench
