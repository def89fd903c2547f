#pragma once

#include <cowrk/result.hpp>
#include <cowrk/task.hpp>

#include <memory>
#include <string>

namespace cowrk {

namespace detail {
struct stream_state;
}

/// A plain or TLS connection for any TCP protocol. `user::connect` opens it, and it must not outlive that
/// user. Each operation may take --timeout. Any failure closes the stream.
class stream {
 public:
  stream() noexcept;
  stream(stream&& other) noexcept;
  stream& operator=(stream&& other) noexcept;
  ~stream();

  [[nodiscard]] bool is_open() const noexcept;

  /// Sends all of `bytes`.
  task<error> send(std::string bytes);

  /// Whatever has arrived: at least one byte.
  task<result<std::string>> recv();
  task<result<std::string>> recv_exactly(std::size_t size);
  /// Up to and including the next `delimiter`.
  task<result<std::string>> recv_until(std::string delimiter);

  void close();

 private:
  friend class user;

  std::unique_ptr<detail::stream_state> state_;
};

}  // namespace cowrk
