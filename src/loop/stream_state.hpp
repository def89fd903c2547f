#pragma once

#include <cowrk/stream.hpp>

#include "net/stream.hpp"

namespace cowrk::detail {

/// Counts and shows what a scenario's stream does.
class stream_observer {
 public:
  /// Returns the counter for the bytes that go out.
  virtual std::uint64_t& on_send(std::string_view bytes) = 0;
  virtual void on_received(std::string_view bytes) = 0;
  virtual void on_failure(error cause) = 0;

 protected:
  ~stream_observer() = default;
};

/// What stands behind the public `stream`. Its operations share it, so it may be gone while they wait.
struct stream_state final : io::run_resource {
  explicit stream_state(io::executor& executor)
      : kept_alive(executor.weak_from_this().lock()), loop(executor), socket(executor) {
    if (!kept_alive) executor.close_after_run(*this);
  }

  static stream wrap(std::shared_ptr<stream_state> state) {
    stream made;
    made.state_ = std::move(state);
    return made;
  }

  [[nodiscard]] time_point deadline() const { return observer != nullptr ? loop.now() + timeout : never; }
  /// Adds to `buffered`. The end of the input is an error that leaves the socket open.
  task<error> receive_more(time_point until);
  /// What a receive gives for that error.
  error receive_failed(error cause);
  error failed(error cause);
  void close();
  void close_for_good() override;
  std::string take(std::size_t size);
  void drop_lent() noexcept;

  /// An event loop's executor lives as long as any of its streams.
  std::shared_ptr<io::executor> kept_alive;
  io::executor& loop;
  std::shared_ptr<net::tls_context> tls;
  net::stream socket;
  /// Null outside a scenario. Only with one is there a timeout.
  stream_observer* observer = nullptr;
  duration timeout{};
  std::string buffered;
  /// What the last `recv_view` gave is in one of these two.
  io::lease lent;
  std::string lent_copy;
  /// Kept, since the receive that met it may be cancelled before it can tell.
  error input_failure;
  bool is_receiving = false;
  bool is_sending = false;
  /// A receive has given the end of the input.
  bool input_ended = false;
  bool output_ended = false;
};

}  // namespace cowrk::detail
