// The public stream.

#include "core/buffer_reuse.hpp"
#include "core/in_use.hpp"
#include "loop/stream_state.hpp"

namespace cowrk {
namespace {

/// The most bytes that may wait for their delimiter.
constexpr std::size_t most_buffered = std::size_t{64} << 20U;

constexpr const char* two_receives = "two tasks receive on one stream at once; let one wait for the other";

bool is_open_state(const detail::stream_state* state) { return state != nullptr && state->socket.is_open(); }

/// Receives until `measure` gives a size that the buffer holds, and takes that much.
template <class Measure>
task<result<std::string>> receive(detail::stream_state* state, Measure measure) {
  if (!is_open_state(state)) co_return errors::connection_closed;
  const in_use receiving(state->is_receiving, two_receives);
  state->drop_lent();
  const time_point deadline = state->deadline();
  std::size_t size = measure(state->buffered);
  while (size > state->buffered.size()) {
    const error failure = co_await state->receive_more(deadline);
    if (failure) co_return failure;
    size = measure(state->buffered);
  }
  co_return state->take(size);
}

task<result<std::string_view>> receive_view(detail::stream_state* state) {
  if (!is_open_state(state)) co_return errors::connection_closed;
  const in_use receiving(state->is_receiving, two_receives);
  state->drop_lent();
  const time_point deadline = state->deadline();
  if (state->buffered.empty() && state->socket.tls() == nullptr && !state->socket.has_read_ahead()) {
    result<io::lease> received = co_await state->socket.socket().recv(deadline);
    if (!received) co_return state->failed(received.error());
    state->lent = std::move(*received);
    if (state->observer != nullptr) state->observer->on_received(state->lent.bytes());
    co_return state->lent.bytes();
  }
  // TLS decrypts into memory that its streams share.
  while (state->buffered.empty()) {
    const error failure = co_await state->receive_more(deadline);
    if (failure) co_return failure;
  }
  state->lent_copy.swap(state->buffered);
  state->buffered.clear();
  co_return std::string_view(state->lent_copy);
}

/// `Bytes` is a string that the frame then owns, or a view.
template <class Bytes>
task<error> send_bytes(detail::stream_state* state, Bytes bytes) {
  if (!is_open_state(state)) co_return errors::connection_closed;
  const in_use sending(state->is_sending, "two tasks send on one stream at once; let one wait for the other");
  net::stream& socket = state->socket;
  const time_point deadline = state->deadline();
  // Unless somebody else is reading, the handshake cannot end without this.
  while (socket.is_renegotiating() && !state->is_receiving) {
    const in_use receiving(state->is_receiving, two_receives);
    const error failure = co_await state->receive_more(deadline);
    if (failure) co_return failure;
  }
  if (state->observer != nullptr) socket.count_writes_in(state->observer->on_send(bytes));
  error failure = socket.ended();
  try {
    if (!failure) socket.stage(bytes);
    if (!failure && socket.has_unsent()) {
      // One send is nearly always enough, and needs no further frame.
      const result<std::size_t> sent = co_await socket.send_some(deadline);
      failure = socket.is_open() ? sent.error() : errors::connection_closed;
      if (!failure) socket.advance(*sent);
    }
    if (!failure && socket.has_unsent()) failure = co_await socket.flush(deadline);
  } catch (const io::task_cancelled&) {
    // Some of the bytes may have gone, so nothing can follow them.
    state->failed(errors::cancelled);
    throw;
  }
  co_return failure ? state->failed(failure) : failure;
}

}  // namespace

task<error> detail::stream_state::receive_more(time_point until) {
  if (buffered.size() > most_buffered) co_return failed(error("body_too_large"));
  if (!socket.is_open()) co_return errors::connection_closed;
  const std::size_t before = buffered.size();
  const error failure = co_await socket.recv_once(buffered, until);
  if (failure) co_return failed(failure);
  if (observer != nullptr && buffered.size() > before)
    observer->on_received(std::string_view(buffered).substr(before));
  co_return error{};
}

error detail::stream_state::failed(error cause) {
  // A late reply would otherwise be taken for the next one.
  if (socket.is_open()) socket.close();
  if (observer != nullptr) observer->on_failure(cause);
  return cause;
}

std::string detail::stream_state::take(std::size_t size) {
  if (size == buffered.size()) return std::exchange(buffered, {});
  std::string taken = buffered.substr(0, size);
  buffered.erase(0, size);
  if (buffered.capacity() > most_kept_capacity && buffered.size() < buffered.capacity() / 4)
    buffered.shrink_to_fit();
  return taken;
}

void detail::stream_state::drop_lent() noexcept {
  lent.reset();
  clear_for_reuse(lent_copy);
}

stream::stream() noexcept = default;
stream::stream(stream&& other) noexcept = default;
stream& stream::operator=(stream&& other) noexcept = default;
stream::~stream() = default;

bool stream::is_open() const noexcept { return is_open_state(state_.get()); }

void stream::close() {
  if (!is_open()) return;
  state_->lent.reset();
  state_->socket.close();
}

task<error> stream::send(std::string bytes) { return send_bytes(state_.get(), std::move(bytes)); }
task<error> stream::send_view(std::string_view bytes) { return send_bytes(state_.get(), bytes); }
task<result<std::string_view>> stream::recv_view() { return receive_view(state_.get()); }

task<result<std::string>> stream::recv() {
  return receive(state_.get(),
                 [](const std::string& buffered) { return std::max<std::size_t>(buffered.size(), 1); });
}

task<result<std::string>> stream::recv_exactly(std::size_t size) {
  return receive(state_.get(), [size](const std::string& /*buffered*/) { return size; });
}

task<result<std::string>> stream::recv_until(std::string delimiter) {
  return receive(state_.get(), [delimiter = std::move(delimiter),
                                searched = std::size_t{0}](const std::string& buffered) mutable {
    const std::size_t at = buffered.find(delimiter, searched);
    searched = buffered.size() - std::min(buffered.size(), delimiter.size());
    return at == std::string::npos ? at : at + delimiter.size();
  });
}

}  // namespace cowrk
