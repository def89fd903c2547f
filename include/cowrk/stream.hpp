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
/// Any failure closes it, and so does a send that is cancelled midway. A receive that is cancelled loses
/// nothing. When the peer has finished sending, receives give `errors::connection_closed`, but sends go on.
/// One that `user::connect` opened must not outlive that user, and each of its operations may take --timeout.
class stream {
 public:
  stream() noexcept;
  stream(stream&& other) noexcept;
  stream& operator=(stream&& other) noexcept;
  ~stream();

  /// False once it is closed, or a receive has met the end of what the peer sends.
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

  /// Tells the peer that nothing more will be sent. Receiving goes on.
  task<error> shutdown_send();
  /// What is waiting on it gives `errors::connection_closed`.
  void close();

 private:
  friend detail::stream_state;

  std::shared_ptr<detail::stream_state> state_;
};

}  // namespace cowrk
