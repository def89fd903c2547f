#pragma once

#include "io/executor.hpp"
#include "sim/network.hpp"

namespace cowrk::sim {

/// Runs the engine's awaitables on a virtual clock and a network in memory. Running a coroutine takes no
/// time, and one seed always gives one order of events.
class executor final : public io::executor {
 public:
  /// With `like_io_uring`, no operation ends inline, and a cancelled one ends only in the next iteration.
  executor(const io::executor_options& options, std::uint64_t seed, network_conditions conditions,
           bool like_io_uring);
  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;
  ~executor() override;

  [[nodiscard]] time_point now() const override { return net.now(); }
  [[nodiscard]] thread_usage usage() const override { return {}; }
  result<io::socket_state*> open_socket(int family, io::address_view local) override;
  std::size_t control(io::socket_state& socket, io::socket_call call, std::string_view bytes) override;

  network net;

 private:
  struct completion {
    io::operation* op;
    int result;
  };

  bool start(io::operation& op) override;
  bool dispatch(time_point until) override;
  void cancel_in_kernel(io::operation& op) override;
  void close_socket(io::socket_state& socket, bool keep_descriptor) override;
  void drain() override;

  int attempt(io::operation& op);
  void retry(link& connection);
  [[nodiscard]] bool is_completed(const io::operation& op) const;
  link& link_of(const io::socket_state& socket) { return links_.at(static_cast<std::size_t>(socket.fd)); }

  std::deque<link> links_;
  std::deque<completion> completions_;
  bool like_io_uring_;
  std::uint64_t iterations_without_time_ = 0;
};

}  // namespace cowrk::sim
