#pragma once

#include <cowrk/result.hpp>
#include <cowrk/task.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace cowrk {

namespace detail {
struct stream_state;
}

/// A plain or TLS connection for any TCP protocol. One task may receive while another sends.
/// Any failure closes it, and so does a send that is cancelled. A receive that is cancelled loses nothing.
/// One that `user::connect` opened must not outlive that user, and each of its operations may take --timeout.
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

  // The same without a copy or an allocation.

  /// `bytes` must stay as they are until this has ended.
  task<error> send_view(std::string_view bytes);
  /// The view lasts until the next receive, or the close.
  task<result<std::string_view>> recv_view();

  void close();

 private:
  friend detail::stream_state;

  std::unique_ptr<detail::stream_state> state_;
};

}  // namespace cowrk
