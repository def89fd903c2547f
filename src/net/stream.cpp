#include "net/stream.hpp"

namespace cowrk::net {

task<error> stream::connect(const address& remote, io::address_view local, time_point deadline) {
  result<io::socket> opened = io::socket::open(loop_, remote.family(), local);
  if (!opened) co_return opened.error();
  socket_ = std::move(*opened);
  is_tcp_ = remote.family() != AF_UNIX;
  error failure = co_await socket_.connect(remote.view(), deadline);
  if (failure == errors::would_block) failure = co_await connect_again(remote, deadline);
  if (failure) close();
  co_return failure;
}

/// A Unix socket has no retransmission: while the server's queue is full, asking again is up to us. This is a
/// coroutine of its own, which keeps the frame of every other connect small.
task<error> stream::connect_again(const address& remote, time_point deadline) {
  error failure = errors::would_block;
  while (failure == errors::would_block) {
    co_await loop_.sleep_for(std::chrono::milliseconds(1));
    failure = co_await socket_.connect(remote.view(), deadline);
  }
  co_return failure;
}

task<error> stream::start_tls(tls_context& context, const tls_peer& peer, time_point deadline) {
  if (!tls_) tls_ = std::make_unique<tls_state>(context);
  tls_client& client = tls_->client;
  // Each step computes for so long that the server should first get what other connections have queued.
  loop_.flush();
  client.start(peer);
  result<bool> done = client.handshake({});
  while (true) {
    const error send_failure = co_await io::send_all(socket_, client.take_output(), deadline);
    if (!done) co_return done.error();
    if (send_failure) co_return send_failure;
    if (*done) break;
    const result<io::lease> received = co_await socket_.recv(deadline);
    if (!received) co_return received.error();
    loop_.flush();
    done = client.handshake(received->bytes());
  }
  secure_ = true;
  co_return error{};
}

void stream::say_goodbye() {
  if (!secure_ || has_unsent() || tls_->messenger) return;
  tls_->client.say_goodbye();
  const std::string_view alert = tls_->client.take_output();
  if (!alert.empty()) socket_.send_now(alert);
}

task<error> stream::end_output(time_point deadline) {
  while (secure_ && tls_->messenger) {
    const bool woken = co_await tls_->may_send.wait(loop_, deadline);
    if (!woken) co_return errors::timeout;
  }
  if (secure_) {
    tls_->client.say_goodbye();
    tls_->piece_size = 0;
    unsent_ = tls_->client.take_output();
    const error failure = co_await flush(deadline);
    if (failure) co_return failure;
  }
  if (!is_open()) co_return errors::connection_closed;
  socket_.end_output();
  co_return error{};
}

void stream::close() {
  if (secure_ && !ended() && !socket_.seen_hung_up()) say_goodbye();
  if (tls_) {
    tls_->client.finish();
    tls_->unencrypted = {};
    tls_->messenger.reset();
    tls_->may_send.notify_all();
  }
  socket_.reset();
  unread_.reset();
  secure_ = held_back_ = false;
  written_ = &uncounted_;
  unsent_ = {};
}

void stream::send_last(std::string_view bytes) {
  if (ended() || (secure_ && must_hold_back())) return;
  if (secure_) bytes = tls_->client.encrypt(bytes) ? tls_->client.take_output() : std::string_view();
  socket_.send_now(bytes);
}

void stream::encrypt_next_piece(std::string_view plaintext) {
  // In pieces, so that a large upload is not held once more for every connection.
  const std::string_view piece = plaintext.substr(0, 65536);
  const bool encrypted = !piece.empty() && !must_hold_back() && tls_->client.encrypt(piece);
  held_back_ = !piece.empty() && !encrypted;
  tls_->piece_size = encrypted ? piece.size() : 0;
  tls_->unencrypted = plaintext.substr(tls_->piece_size);
  unsent_ = encrypted ? tls_->client.take_output() : std::string_view();
  if (tls_->client.has_output()) start_messenger();
}

std::string_view stream::decrypt(std::string_view input) {
  const std::string_view plaintext = tls_->client.decrypt(input);
  // Records must leave in order, so behind a piece that is being sent, this is left to `advance`.
  if (tls_->client.has_output() && unsent_.empty()) start_messenger();
  if (held_back_) tls_->may_send.notify_all();
  return plaintext;
}

void stream::start_messenger() {
  if (tls_->messenger) return;
  tls_->messenger = std::make_shared<stream*>(this);
  loop_.spawn(send_tls_messages(tls_->messenger));
}

/// Sends what TLS has to say by itself. Nobody waits for this, so it may outlive the stream and owns its
/// bytes. A failure needs no report: the reader meets the same broken connection.
task<> stream::send_tls_messages(std::weak_ptr<stream*> owner) {
  std::string messages;
  while (!owner.expired()) {
    stream& self = **owner.lock();
    if (messages.empty()) messages = self.tls_->client.take_output();
    if (messages.empty()) {
      self.tls_->messenger.reset();
      self.tls_->may_send.notify_all();
      break;
    }
    const result<std::size_t> sent = co_await self.socket_.send(messages);
    messages.erase(0, sent ? *sent : messages.size());
  }
}

task<error> stream::wait_for_tls(time_point deadline) {
  while (held_back_) {
    if (!must_hold_back()) {
      encrypt_next_piece(tls_->unencrypted);
      continue;
    }
    const bool woken = co_await tls_->may_send.wait(loop_, deadline);
    if (!woken) co_return errors::timeout;
    if (!is_open()) co_return errors::connection_closed;
  }
  co_return error{};
}

task<error> stream::flush(time_point deadline, bool more_follows) {
  while (has_unsent()) {
    if (held_back_) {
      const error failure = co_await wait_for_tls(deadline);
      if (failure) co_return failure;
    }
    const result<std::size_t> sent = co_await send_some(deadline, more_follows);
    if (!sent) co_return sent.error();
    if (!is_open()) co_return errors::connection_closed;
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

task<error> stream::recv_once(std::string& into, time_point deadline) {
  if (unread_) {
    into += *std::exchange(unread_, nullptr);
  } else if (secure_ && tls_->client.has_early_input()) {
    into += decrypt({});
  } else {
    if (ended()) co_return ended();
    const result<io::lease> received = co_await socket_.recv(deadline);
    if (!received) co_return received.error();
    into += decode(*received);
  }
  co_return error{};
}

task<error> stream::recv(std::string& into, time_point deadline) {
  error failure;
  for (const std::size_t before = into.size(); into.size() == before && !failure;)
    failure = co_await recv_once(into, deadline);
  co_return failure;
}

}  // namespace cowrk::net
