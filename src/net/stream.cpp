#include "net/stream.hpp"

namespace cowrk::net {

task<error> stream::connect(const address& remote, io::address_view local, time_point deadline) {
  result<io::socket> opened = io::socket::open(loop_, remote.family(), local);
  if (!opened) co_return opened.error();
  socket_ = std::move(*opened);
  is_tcp_ = remote.family() != AF_UNIX;
  error failure = co_await socket_.connect(remote.view(), deadline);
  // A Unix socket has no retransmission: while the server's queue is full, asking again is up to us.
  while (failure == errors::would_block) {
    co_await loop_.sleep_for(std::chrono::milliseconds(1));
    failure = co_await socket_.connect(remote.view(), deadline);
  }
  if (failure) close();
  co_return failure;
}

task<error> stream::start_tls(tls_context& context, const std::string& host, time_point deadline) {
  if (!tls_) tls_ = std::make_unique<tls_client>(context);
  tls_->start(host);
  result<bool> done = tls_->handshake({});
  while (true) {
    const error send_failure = co_await io::send_all(socket_, tls_->take_output(), deadline);
    if (!done) co_return done.error();
    if (send_failure) co_return send_failure;
    if (*done) break;
    const result<io::lease> received = co_await socket_.recv(deadline);
    if (!received) co_return received.error();
    done = tls_->handshake(received->bytes());
  }
  secure_ = true;
  co_return error{};
}

void stream::close() {
  if (secure_ && !has_unsent() && !socket_.seen_hung_up()) {
    tls_->say_goodbye();
    const std::string_view alert = tls_->take_output();
    if (!alert.empty()) socket_.send_now(alert);
  }
  if (tls_) tls_->finish();
  socket_.reset();
  unread_.reset();
  secure_ = false;
  written_ = &uncounted_;
  unsent_ = unencrypted_ = {};
}

void stream::encrypt_next_piece(std::string_view plaintext) {
  // In pieces, so that a large upload is not held once more for every connection.
  piece_size_ = std::min<std::size_t>(plaintext.size(), 65536);
  unencrypted_ = plaintext.substr(piece_size_);
  unsent_ = {};
  if (plaintext.empty()) return;
  tls_->encrypt(plaintext.substr(0, piece_size_));
  unsent_ = tls_->take_output();
}

task<error> stream::flush(time_point deadline, bool more_follows) {
  while (has_unsent()) {
    const result<std::size_t> sent = co_await send_some(deadline, more_follows);
    if (!sent) co_return sent.error();
    advance(*sent);
  }
  co_return error{};
}

task<error> stream::send(std::string_view bytes, time_point deadline) {
  if (ended()) co_return ended();
  stage(bytes);
  const error failure = co_await flush(deadline);
  co_return failure;
}

task<error> stream::recv(std::string& into, time_point deadline) {
  const std::size_t before = into.size();
  if (unread_) into += *std::exchange(unread_, nullptr);
  if (secure_ && tls_->has_early_input()) into += tls_->decrypt({});
  while (into.size() == before) {
    if (ended()) co_return ended();
    const result<io::lease> received = co_await socket_.recv(deadline);
    if (!received) co_return received.error();
    into += decode(*received);
  }
  co_return error{};
}

}  // namespace cowrk::net
