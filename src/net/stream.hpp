#pragma once

#include <memory>

#include "io/socket.hpp"
#include "net/address.hpp"
#include "net/tls.hpp"

namespace cowrk::net {

/// A connection that is plain or TLS. It can be closed and connected again.
///
/// The request path uses the steps themselves (`stage`, `send_some`, `advance`; `socket().recv`, `decode`),
/// which need no coroutine frame. `send` and `recv` put them together.
///
/// A TLS server may ask for another handshake at any time. `decode` answers it, and what is staged meanwhile
/// is held back, so the owner has to go on reading while it sends.
class stream {
 public:
  explicit stream(io::executor& loop) : loop_(loop) {}
  stream(const stream&) = delete;
  stream& operator=(const stream&) = delete;
  ~stream() = default;

  task<error> connect(const address& remote, io::address_view local, time_point deadline);
  /// Takes over a TCP socket that is connected.
  void adopt(io::socket connected) noexcept { socket_ = std::move(connected); }
  task<error> start_tls(tls_context& context, const tls_peer& peer, time_point deadline);
  /// After that has failed, and until `close`: why the certificate was refused, if it was.
  [[nodiscard]] std::string_view certificate_problem() const { return tls_->client.certificate_problem(); }
  /// Only a send through `send` or `flush` may be pending.
  void close();
  /// Tells the peer that nothing more will be sent. Nothing may be unsent.
  task<error> end_output(time_point deadline);
  /// Sends what fits of TLS's closing alert, without waiting. `close` does so unless the peer has closed.
  void say_goodbye();
  /// Sends what fits of a few last bytes, without waiting. Nothing else may be unsent.
  void send_last(std::string_view bytes);

  [[nodiscard]] bool is_open() const noexcept { return static_cast<bool>(socket_); }
  [[nodiscard]] io::socket& socket() noexcept { return socket_; }
  /// Null on a plain connection.
  [[nodiscard]] const tls_client* tls() const noexcept { return secure_ ? &tls_->client : nullptr; }
  /// Whether the kernel can drop bytes unread.
  [[nodiscard]] bool can_discard() const noexcept { return is_tcp_ && !secure_; }

  task<error> send(std::string_view bytes, time_point deadline);
  /// Appends at least one byte to `into`.
  task<error> recv(std::string& into, time_point deadline);
  /// Reads once, which over TLS may append nothing.
  task<error> recv_once(std::string& into, time_point deadline);
  /// Whether that would give bytes which the socket no longer has.
  [[nodiscard]] bool has_read_ahead() const { return unread_ || (secure_ && tls_->client.has_early_input()); }
  /// Whether nothing can be sent until more has been read.
  [[nodiscard]] bool is_renegotiating() const noexcept { return secure_ && tls_->client.is_handshaking(); }

  /// Makes the next `recv` give `bytes` first: a server may speak right behind a proxy's answer.
  void unread(std::string_view bytes) {
    if (!bytes.empty()) unread_ = std::make_unique<std::string>(bytes);
  }

  /// `bytes` must stay valid until they are all sent, or the stream is closed.
  void stage(std::string_view bytes) {
    unsent_ = bytes;
    if (secure_) encrypt_next_piece(bytes);
  }
  /// While the staged bytes are held back, it sends nothing and does not wait.
  io::count_awaitable send_some(time_point deadline, bool more_follows = false) {
    if (held_back_) [[unlikely]]
      return {loop_, io::op_code::nop};
    return socket_.send(unsent_, deadline, more_follows);
  }
  void advance(std::size_t sent) {
    unsent_.remove_prefix(sent);
    if (!secure_) {
      *written_ += sent;
    } else if (unsent_.empty()) {
      *written_ += tls_->piece_size;
      encrypt_next_piece(tls_->unencrypted);
    }
  }
  [[nodiscard]] bool is_held_back() const noexcept { return held_back_; }
  /// Waits until the staged bytes are no longer held back.
  task<error> wait_for_tls(time_point deadline);
  /// Sends all that is staged.
  task<error> flush(time_point deadline, bool more_follows = false);
  [[nodiscard]] bool has_unsent() const noexcept { return !unsent_.empty() || held_back_; }
  /// Until the stream is closed, bytes are added to `total` as they are sent, by their size before
  /// encryption.
  void count_writes_in(std::uint64_t& total) noexcept { written_ = &total; }

  /// The bytes that `received` stands for. They may be none, and are valid until the caller next suspends.
  std::string_view decode(const io::lease& received) {
    return secure_ ? decrypt(received.bytes()) : received.bytes();
  }
  /// Set once TLS has seen the end: nothing more will come, whether or not the socket closes.
  [[nodiscard]] error ended() const noexcept { return secure_ ? tls_->client.ended() : error{}; }
  /// The same, unless the peer has only said that it sends no more.
  [[nodiscard]] error broken() const noexcept {
    return ended() == errors::connection_closed ? error{} : ended();
  }

 private:
  /// What only TLS needs.
  struct tls_state {
    explicit tls_state(tls_context& context) : client(context) {}

    tls_client client;
    /// What is staged behind the piece that is being sent.
    std::string_view unencrypted;
    std::size_t piece_size = 0;
    /// Set while `send_tls_messages` runs, which learns from its end that the connection is gone.
    std::shared_ptr<stream*> messenger;
    io::condition may_send;
  };

  [[nodiscard]] bool must_hold_back() const noexcept { return tls_->messenger || is_renegotiating(); }
  task<error> connect_again(const address& remote, time_point deadline);
  void encrypt_next_piece(std::string_view plaintext);
  std::string_view decrypt(std::string_view input);
  void start_messenger();
  static task<> send_tls_messages(std::weak_ptr<stream*> owner);

  io::executor& loop_;
  io::socket socket_;
  std::string_view unsent_;
  std::uint64_t* written_ = &uncounted_;
  bool secure_ = false;
  bool is_tcp_ = true;
  /// Staged bytes wait for TLS to finish its own exchange.
  bool held_back_ = false;
  std::unique_ptr<tls_state> tls_;
  std::uint64_t uncounted_ = 0;
  std::unique_ptr<std::string> unread_;
};

}  // namespace cowrk::net
