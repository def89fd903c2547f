// A scenario's WebSockets.

#include "client/websocket_requests.hpp"
#include "workloads/scenario/inbox.hpp"
#include "workloads/scenario/user_state.hpp"

namespace cowrk {
namespace detail {

struct websocket_state final : client::websocket_listener {
  websocket_state(user_state& owner, metrics::step_index own_step)
      : user(owner),
        thread(owner.thread.worker.context()),
        step(own_step),
        socket(std::make_shared<client::websocket_connection>(thread)) {}
  websocket_state(const websocket_state&) = delete;
  websocket_state& operator=(const websocket_state&) = delete;
  ~websocket_state() { socket->close(); }

  static task<result<http::websocket>> open(user_state& user, metrics::step_index step,
                                            http::request request) {
    http::websocket opened;
    opened.state_ = std::make_shared<websocket_state>(user, step);
    co_await io::checkpoint();
    std::optional<borrowed_client> borrowed;
    if (user.is_sending) borrowed.emplace(user, "");
    http_client& client = borrowed ? borrowed->http() : user.http;
    const error failure = co_await client.upgrade(step, request, *opened.state_->socket);
    if (failure) co_return failure;
    opened.state_->socket->start(*opened.state_);
    co_return opened;
  }

  // These own the state, since the socket may be closed while they wait.
  // NOLINTBEGIN(performance-unnecessary-value-param)

  static task<error> send(std::shared_ptr<websocket_state> self, wire::opcode kind, std::string bytes) {
    if (!self) co_return errors::connection_closed;
    co_await io::checkpoint();
    if (kind == wire::opcode::text && !wire::is_utf8(bytes))
      fail("a WebSocket's text must be UTF-8; use send_binary");
    self->user.trace("> ", bytes);
    self->user.sampler().note_request(self->step, bytes);
    error failure = errors::connection_closed;
    if (self->socket->is_open()) {
      self->socket->queue(kind, bytes);
      try {
        failure = co_await self->socket->flush(self->deadline());
      } catch (const io::task_cancelled&) {
        self->close(errors::connection_closed);
        throw;
      }
    }
    if (!failure) co_return failure;
    if (self->socket->is_open()) self->on_end(failure);
    self->close(failure);
    if (self->messages.ending() != errors::stream_ended) failure = self->messages.ending();
    self->report(failure);
    co_return failure;
  }

  static task<result<http::message>> recv(std::shared_ptr<websocket_state> self) {
    if (!self) co_return errors::connection_closed;
    if (self->replies.count > 0) self->pairs_by_itself = true;
    result<http::message> taken = co_await self->messages.take(self->thread.loop, self->deadline());
    if (!taken) self->report(taken.error());
    if (taken && self->early_messages > 0) --self->early_messages;
    co_return taken;
  }

  static task<result<http::message>> ask(std::shared_ptr<websocket_state> self, step_id step,
                                         std::string text) {
    if (!self) co_return errors::connection_closed;
    co_await io::checkpoint();
    if (self->user.must_park()) co_await self->user.park();
    timer_state timer(self->thread);
    timer.start(self->user, step, self->socket->way().get());
    if (timer.tracker.expected(0).reads_body() && self->socket->opening())
      timer.tracker.also_sent = std::make_shared<const std::string>(*self->socket->opening() + text);
    const time_point deadline = self->deadline();
    const std::size_t earlier = self->messages.size();
    if (self->replies.count == 0) self->early_messages = earlier;
    const time_point sent_at = self->thread.loop.now();
    const std::size_t hash = self->replies.count == 0 ? std::hash<std::string_view>()(text) : 0;
    self->is_answered = false;
    result<http::message> reply;
    try {
      const error failure = co_await send(self, wire::opcode::text, std::move(text));
      reply = failure;
      if (!failure) reply = co_await self->messages.take(self->thread.loop, deadline, earlier);
    } catch (const io::task_cancelled&) {
      timer.tracker.abandon();
      self->close(errors::connection_closed);
      throw;
    }
    if (reply.error() == errors::stream_ended) reply = errors::connection_closed;
    // The late reply would be taken for the next one's.
    if (reply.error() == errors::timeout) self->close(errors::connection_closed);
    if (!reply) self->uncounted_end = {};
    if (reply) self->note_reply(sent_at, hash, reply->text());
    timer.end(
        reply.error(),
        reply ? client::judge_message(timer.tracker, 0, reply->text(), client::websocket_heading) : error());
    co_return reply;
  }

  // NOLINTEND(performance-unnecessary-value-param)

  [[nodiscard]] time_point deadline() const { return thread.loop.now() + thread.options.timeout; }

  /// `request` is the hash of what was asked.
  void note_reply(time_point sent_at, std::size_t request, std::string_view reply) {
    if (replies.count == 0) replies.is_echo = std::hash<std::string_view>()(reply) == request;
    if (arrivals == messages.size() + 1 && early_messages == 0 && !replies.is_echo && !pairs_by_itself)
      thread.surplus.suspect(*socket);
    thread.surplus.note_replies(replies, 1, sent_at, thread.loop.now());
    is_answered = true;
  }

  /// A message that nobody has read may have been the true reply to an `ask`.
  void count_surplus() {
    thread.surplus.note_close();
    if (is_answered && !pairs_by_itself && messages.size() > early_messages)
      thread.ledger.counted().totals.unasked_messages += messages.size() - early_messages;
  }

  void close(error cause) {
    socket->close();
    messages.end(cause);
  }

  error on_message(const wire::websocket_message& message, time_point now) override {
    user.trace("< ", message.payload);
    user.has_waited = true;
    ++arrivals;
    if (thread.options.messages.skips(message.payload)) {
      ++thread.recorder_now().totals.skipped_messages;
      return {};
    }
    thread.ledger.note_progress();
    thread.recorder_now().count(step, [](metrics::tally& tally) { ++tally.events; });
    thread.recorder_now().good_response(step, now);
    return messages.add({message.payload, message.kind == wire::opcode::text ? "text" : "binary"});
  }

  void on_end(error cause) override {
    const bool is_normal = client::is_normal_closure(cause);
    messages.end(is_normal ? errors::stream_ended : cause);
    if (!is_normal) uncounted_end = cause;
    // A request that is being timed will count it, if it uses this socket.
    if (user.running_timers == 0) count_end();
  }

  void count_end() {
    if (const error cause = std::exchange(uncounted_end, {}))
      thread.recorder_now().count_stray_error(step, cause);
  }

  void report(error cause) {
    if (user.running_timers > 0) uncounted_end = {};
    count_end();
    user.on_failure(cause);
  }

  user_state& user;
  client::context& thread;
  metrics::step_index step;
  std::shared_ptr<client::websocket_connection> socket;
  inbox messages;
  error uncounted_end;
  std::size_t arrivals = 0;
  /// The unread messages that came before the first `ask`.
  std::size_t early_messages = 0;
  client::surplus_watch::reply_history replies;
  /// Whether the latest `ask` has had a reply.
  bool is_answered = false;
  /// Whether the scenario has used `send`, or `recv` after an `ask`. It then expects other messages.
  bool pairs_by_itself = false;
};

}  // namespace detail

using detail::websocket_state;

http::websocket& http::websocket::operator=(websocket&& other) noexcept {
  if (this == &other) return *this;
  close();
  state_ = std::move(other.state_);
  return *this;
}

bool http::websocket::is_open() const noexcept { return state_ && state_->socket->is_open(); }
std::string http::websocket::subprotocol() const { return state_ ? state_->socket->subprotocol() : ""; }

task<result<http::message>> http::websocket::ask(step_id step, std::string text) {
  return websocket_state::ask(state_, step, std::move(text));
}
task<result<http::message>> http::websocket::ask(std::string_view step_name, std::string text) {
  return ask(state_ ? state_->user.thread.steps.id_of(step_name) : step_id(), std::move(text));
}
task<error> http::websocket::send(std::string text) {
  if (state_) state_->pairs_by_itself = true;
  return websocket_state::send(state_, wire::opcode::text, std::move(text));
}
task<error> http::websocket::send_binary(std::string bytes) {
  if (state_) state_->pairs_by_itself = true;
  return websocket_state::send(state_, wire::opcode::binary, std::move(bytes));
}
task<result<http::message>> http::websocket::recv() { return websocket_state::recv(state_); }

void http::websocket::close() noexcept {
  if (!state_) return;
  state_->count_end();
  state_->count_surplus();
  std::exchange(state_, nullptr)->close(errors::stream_ended);
}

task<result<http::websocket>> user::websocket(std::string_view path) {
  return websocket(step_id{metrics::no_step}, http::get(path));
}

task<result<http::websocket>> user::websocket(step_id step, http::request request) {
  return websocket_state::open(state_, state_.thread.steps.index_of(step), std::move(request));
}

}  // namespace cowrk
