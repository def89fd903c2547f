#pragma once

#include <cowrk/datagrams.hpp>
#include <cowrk/stream.hpp>
#include <cowrk/task.hpp>
#include <cowrk/task_handle.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace cowrk {

namespace detail {

struct loop_state;
struct listener_state;

}  // namespace detail

/// A TCP socket that takes connections. `event_loop::listen` opens it.
/// Once it is gone its address is free, and an `accept` that was waiting gives `errors::connection_closed`.
class listener {
 public:
  listener(listener&& other) noexcept;
  listener& operator=(listener&& other) noexcept;
  ~listener();

  /// Such as "127.0.0.1:8080", with the port that it really got.
  [[nodiscard]] const std::string& address() const noexcept;
  task<result<stream>> accept();

 private:
  friend class event_loop;
  explicit listener(std::shared_ptr<detail::listener_state> state) noexcept;

  std::shared_ptr<detail::listener_state> state_;
};

/// Runs coroutines on one thread. Use it, its listeners and its streams only on the thread that made it.
class event_loop {
 public:
  /// "auto", "uring", "uring-nb", "epoll", "poll", "select", or for clients "xdp". Throws a `setup_error` if
  /// that is not available.
  explicit event_loop(std::string_view executor = "auto");
  event_loop(const event_loop&) = delete;
  event_loop& operator=(const event_loop&) = delete;
  ~event_loop();

  /// Runs `work` to its end, and gives its value. Spawned tasks that are left then are cancelled.
  /// An exception that no task catches ends the run, and is thrown here.
  template <class T>
  T run(task<T> work) {
    std::optional<T> value;
    run(detail::keep_value(std::move(work), value));
    return std::move(*value);  // NOLINT(bugprone-unchecked-optional-access)
  }
  void run(task<> work);

  /// Starts `work` beside the other tasks, now or in the next `run`.
  template <class T>
  task_handle<T> spawn(task<T> work) {
    return {std::move(work), [this](task<> whole) { return start(std::move(whole)); }};
  }

  /// `address` is HOST:PORT, and port 0 is any free one. Throws a `setup_error`.
  listener listen(std::string_view address);
  /// The same for UDP.
  udp_socket bind_udp(std::string_view address);

 private:
  std::shared_ptr<detail::task_claim> start(task<> work);

  std::unique_ptr<detail::loop_state> state_;
};

struct tls_settings {
  bool verify = true;
  /// Certificates to trust in place of the system's.
  std::string_view ca_file;
};

// These are awaited on an event loop, or in a scenario, where they are not counted.

/// Opens tcp://HOST:PORT, or with TLS tls://HOST:PORT. A malformed URL throws a `setup_error`.
task<result<stream>> connect(std::string_view url, const tls_settings& tls = {});

task<> sleep(std::chrono::nanoseconds time);

}  // namespace cowrk
