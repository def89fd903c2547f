// The public stream.

#include "workloads/scenario/user_state.hpp"

namespace cowrk {

task<error> detail::stream_state::receive_more(time_point until) {
  if (buffered.size() > wire::max_kept_body_size) co_return failed(wire::body_too_large);
  const std::size_t before = buffered.size();
  const error failure = co_await socket.recv_once(buffered, until);
  if (failure) co_return failed(failure);
  if (buffered.size() == before) co_return error{};
  user.has_waited = true;
  user.thread.worker.ledger().recorder(user.counts_now()).totals.bytes_read += buffered.size() - before;
  user.trace("< ", std::string_view(buffered).substr(before));
  co_return error{};
}

error detail::stream_state::failed(error cause) {
  // A late reply would otherwise be taken for the next one.
  socket.close();
  buffered.clear();
  user.trace("! ", cause.cause());
  return user.stream_failure = cause;
}

std::string detail::stream_state::take(std::size_t size) {
  if (size == buffered.size()) return std::exchange(buffered, {});
  std::string taken = buffered.substr(0, size);
  buffered.erase(0, size);
  return taken;
}

namespace {

/// Receives until `measure` gives a size that the buffer holds, and takes that much.
template <class Measure>
task<result<std::string>> receive(detail::stream_state* state, Measure measure) {
  if (state == nullptr || !state->socket.is_open()) co_return errors::connection_closed;
  const time_point deadline = state->deadline();
  std::size_t size = measure(state->buffered);
  while (size > state->buffered.size()) {
    const error failure = co_await state->receive_more(deadline);
    if (failure) co_return failure;
    size = measure(state->buffered);
  }
  co_return state->take(size);
}

}  // namespace

stream::stream() noexcept = default;
stream::stream(stream&& other) noexcept = default;
stream& stream::operator=(stream&& other) noexcept = default;
stream::~stream() = default;

bool stream::is_open() const noexcept { return state_ && state_->socket.is_open(); }

void stream::close() {
  if (is_open()) state_->socket.close();
}

task<error> stream::send(std::string bytes) {
  if (!is_open()) co_return errors::connection_closed;
  const time_point deadline = state_->deadline();
  // Nobody else reads meanwhile, and the handshake cannot end without that.
  while (state_->socket.is_renegotiating()) {
    const error failure = co_await state_->receive_more(deadline);
    if (failure) co_return failure;
  }
  detail::user_state& owner = state_->user;
  owner.trace("> ", bytes);
  state_->socket.count_writes_in(
      owner.thread.worker.ledger().recorder(owner.counts_now()).totals.bytes_written);
  const error failure = co_await state_->socket.send(bytes, deadline);
  co_return failure ? state_->failed(failure) : failure;
}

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
