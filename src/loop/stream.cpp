// The public stream.

#include "core/buffer_reuse.hpp"
#include "core/in_use.hpp"
#include "io/checkpoint.hpp"
#include "loop/stream_state.hpp"

namespace cowrk {
namespace {

/// The most bytes that may wait for their delimiter.
constexpr std::size_t most_buffered = std::size_t{64} << 20U;

constexpr const char* two_receives = "two tasks receive on one stream at once; let one wait for the other";
constexpr const char* two_sends = "two tasks send on one stream at once; let one wait for the other";

using shared_stream = std::shared_ptr<detail::stream_state>;

bool has_socket(const shared_stream& state) { return state && state->socket.is_open(); }

// NOLINTBEGIN(performance-unnecessary-value-param): the copies keep the state alive.

/// Receives until `measure` gives a size that the buffer holds, and takes that much.
template <class Measure>
task<result<std::string>> receive(shared_stream state, Measure measure) {
  co_await io::checkpoint();
  if (!has_socket(state)) co_return errors::connection_closed;
  const in_use receiving(state->is_receiving, two_receives);
  state->drop_lent();
  std::size_t size = measure(state->buffered);
  const time_point deadline = size > state->buffered.size() ? state->deadline() : never;
  while (size > state->buffered.size()) {
    const error failure = co_await state->receive_more(deadline);
    co_await io::checkpoint();
    if (failure) co_return state->receive_failed(failure);
    size = measure(state->buffered);
  }
  co_return state->take(size);
}

task<result<std::string_view>> receive_view(shared_stream state) {
  co_await io::checkpoint();
  if (!has_socket(state)) co_return errors::connection_closed;
  const in_use receiving(state->is_receiving, two_receives);
  state->drop_lent();
  const time_point deadline = state->deadline();
  if (state->buffered.empty() && state->socket.tls() == nullptr && !state->socket.has_read_ahead() &&
      !state->input_failure) {
    result<io::lease> received = co_await state->socket.socket().recv(deadline);
    state->input_failure = received.error();
    if (received && state->observer != nullptr) state->observer->on_received(received->bytes());
    try {
      co_await io::checkpoint();
    } catch (const io::task_cancelled&) {
      if (received) state->buffered = received->bytes();
      throw;
    }
    if (!received) co_return state->receive_failed(received.error());
    state->lent = std::move(*received);
    co_return state->lent.bytes();
  }
  // TLS decrypts into memory that its streams share.
  while (state->buffered.empty()) {
    const error failure = co_await state->receive_more(deadline);
    co_await io::checkpoint();
    if (failure) co_return state->receive_failed(failure);
  }
  state->lent_copy.swap(state->buffered);
  state->buffered.clear();
  co_return std::string_view(state->lent_copy);
}

/// `Bytes` is a string that the frame then owns, or a view.
template <class Bytes>
task<error> send_bytes(shared_stream state, Bytes bytes) {
  co_await io::checkpoint();
  if (!has_socket(state) || state->output_ended) co_return errors::connection_closed;
  const in_use sending(state->is_sending, two_sends);
  net::stream& socket = state->socket;
  const time_point deadline = state->deadline();
  // Unless somebody else is reading, the handshake cannot end without this.
  while (socket.is_renegotiating() && !state->is_receiving) {
    const in_use receiving(state->is_receiving, two_receives);
    const error failure = co_await state->receive_more(deadline);
    if (failure) co_return state->failed(failure);
  }
  if (state->observer != nullptr) socket.count_writes_in(state->observer->on_send(bytes));
  error failure = socket.broken();
  try {
    if (!failure) socket.stage(bytes);
    if (!failure) failure = socket.broken();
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

task<error> end_output_of(shared_stream state) {
  co_await io::checkpoint();
  if (!has_socket(state)) co_return errors::connection_closed;
  const in_use sending(state->is_sending, two_sends);
  if (std::exchange(state->output_ended, true)) co_return error{};
  error failure;
  try {
    failure = co_await state->socket.end_output(state->deadline());
  } catch (const io::task_cancelled&) {
    state->failed(errors::cancelled);
    throw;
  }
  co_return failure ? state->failed(failure) : failure;
}

// NOLINTEND(performance-unnecessary-value-param)

}  // namespace

task<error> detail::stream_state::receive_more(time_point until) {
  if (buffered.size() > most_buffered) co_return error("body_too_large");
  if (!socket.is_open()) co_return errors::connection_closed;
  const std::size_t before = buffered.size();
  if (!input_failure) input_failure = co_await socket.recv_once(buffered, until);
  if (input_failure) co_return input_failure;
  if (observer != nullptr && buffered.size() > before)
    observer->on_received(std::string_view(buffered).substr(before));
  co_return error{};
}

error detail::stream_state::receive_failed(error cause) {
  if (cause != errors::connection_closed) return failed(cause);
  input_ended = true;
  if (observer != nullptr) observer->on_failure(cause);
  return cause;
}

error detail::stream_state::failed(error cause) {
  if (!socket.is_open()) cause = errors::connection_closed;
  // A late reply would otherwise be taken for the next one.
  close();
  if (observer != nullptr) observer->on_failure(cause);
  return cause;
}

void detail::stream_state::close() {
  if (!socket.is_open()) return;
  // A peer that has only half closed still wants to know that it has had all.
  if (input_ended && !output_ended) socket.say_goodbye();
  socket.close();
  // Outside a run, nothing else would hand the close to the kernel.
  if (io::executor::current() != &loop) loop.finish_closes();
}

void detail::stream_state::close_for_good() {
  lent.reset();
  close();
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
stream::~stream() { close(); }

stream& stream::operator=(stream&& other) noexcept {
  if (this == &other) return *this;
  close();
  state_ = std::move(other.state_);
  return *this;
}

bool stream::is_open() const noexcept { return has_socket(state_) && !state_->input_ended; }

void stream::close() {
  if (state_) state_->close_for_good();
}

task<error> stream::send(std::string bytes) { return send_bytes(state_, std::move(bytes)); }
task<error> stream::send_view(std::string_view bytes) { return send_bytes(state_, bytes); }
task<error> stream::shutdown_send() { return end_output_of(state_); }
task<result<std::string_view>> stream::recv_view() { return receive_view(state_); }

task<result<std::string>> stream::recv() {
  return receive(state_,
                 [](const std::string& buffered) { return std::max<std::size_t>(buffered.size(), 1); });
}

task<result<std::string>> stream::recv_exactly(std::size_t size) {
  return receive(state_, [size](const std::string& /*buffered*/) { return size; });
}

task<result<std::string>> stream::recv_until(std::string delimiter) {
  return receive(state_, [delimiter = std::move(delimiter),
                          searched = std::size_t{0}](const std::string& buffered) mutable {
    const std::size_t at = buffered.find(delimiter, searched);
    searched = buffered.size() - std::min(buffered.size(), delimiter.size());
    return at == std::string::npos ? at : at + delimiter.size();
  });
}

}  // namespace cowrk
