// A scenario's event streams, and the part of its gRPC calls that is like them.

#include "workloads/scenario/event_feed.hpp"

#include "wire/grpc/reply.hpp"
#include "wire/websocket/frames.hpp"

namespace cowrk {
namespace detail {

std::shared_ptr<event_feed> event_feed::spare_of(user_state& user) {
  const auto found =
      std::find_if(user.feeds.begin(), user.feeds.end(), [](const std::shared_ptr<event_feed>& feed) {
        return feed.use_count() == 1 && !feed->reader_.running();
      });
  std::shared_ptr<event_feed> spare =
      found != user.feeds.end() ? *found : user.feeds.emplace_back(std::make_shared<event_feed>(user));
  spare->events_.reset();
  spare->has_head_ = false;
  spare->call_ = {};
  return spare;
}

task<http::event_stream> event_feed::open(user_state& user, metrics::step_index step, http::request request,
                                          client::reply_kind kind) {
  co_await io::checkpoint();
  if (user.must_park()) co_await user.park();
  if (!user.sends_field(request, "accept")) request.header("Accept", "text/event-stream");
  http::event_stream stream;
  stream.feed_ = spare_of(user);
  event_feed& feed = *stream.feed_;
  feed.is_of_spawned_task_ = running_origin() != nullptr;
  feed.client_.http.read_as({kind}, feed);
  feed.reader_.start(read(stream.feed_, step, std::move(request)));
  while (!feed.has_head_) co_await feed.opened_.wait(user.thread.worker.loop());
  if (feed.thrown_) std::rethrow_exception(std::exchange(feed.thrown_, nullptr));
  stream.head_ = std::move(feed.head_);
  co_return stream;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the copy marks it as in use.
task<> event_feed::read(std::shared_ptr<event_feed> feed, metrics::step_index step, http::request request) {
  http::response reply;
  try {
    reply = co_await feed->client_.http.send(step, request);
  } catch (const std::exception&) {
    feed->thrown_ = std::current_exception();
  }
  const error without_failure = feed->has_head_ ? errors::stream_ended : wire::not_event_stream;
  feed->events_.end(reply.error() ? reply.error() : without_failure);
  if (!feed->has_head_) feed->on_open(std::move(reply));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the stream may be closed while this waits.
task<result<http::message>> event_feed::next(std::shared_ptr<event_feed> feed) {
  if (!feed) co_return errors::stream_ended;
  result<http::message> taken = co_await feed->events_.take(feed->user_.thread.worker.loop(), never);
  co_return taken;
}

void event_feed::leave() {
  events_.end(errors::stream_ended);
  events_.drop_messages();
  reader_.cancel();
}

task<http::grpc_reply> event_feed::call(metrics::step_index step, http::request request,
                                        client::reply_format format, std::string json) {
  client_.http.note_source(std::move(json));
  client_.http.read_as(format, *this);
  const http::response reply = co_await client_.http.send(step, request);
  if (reply.error()) on_grpc_status(wire::grpc_status_after(reply.error()), reply.error().cause());
  call_.messages = events_.take_all();
  co_return std::move(call_);
}

void event_feed::on_open(http::response head) {
  head_ = std::move(head);
  has_head_ = true;
  opened_.notify_all();
}

error event_feed::on_event(const wire::event& latest) {
  user_.trace("< ", latest.data);
  // The scenario has left, and the request is about to be cancelled.
  if (events_.ending()) return {};
  return wire::is_utf8(latest.data) ? events_.add(latest)
                                    : events_.add({valid_utf8(latest.data), latest.type, latest.id});
}

void event_feed::on_grpc_status(grpc_status status, std::string_view detail) {
  call_.status = name_of(status);
  call_.detail = detail;
}

task<> user_state::end_streams() {
  // A spawned task may still use them.
  if (!has_spawned) slots.clear();
  // A copy, since such a task may also add to them.
  const std::vector<std::shared_ptr<event_feed>> open = feeds;
  for (const std::shared_ptr<event_feed>& feed : open) {
    if (!feed->has_spawned_reader()) co_await feed->finish();
  }
}

}  // namespace detail

http::event_stream& http::event_stream::operator=(event_stream&& other) noexcept {
  if (this == &other) return *this;
  close();
  feed_ = std::move(other.feed_);
  head_ = std::move(other.head_);
  return *this;
}

task<result<http::message>> http::event_stream::next() { return detail::event_feed::next(feed_); }

void http::event_stream::close() noexcept {
  if (feed_) std::exchange(feed_, nullptr)->leave();
}

task<http::event_stream> user::events(step_id step, http::request request) {
  return detail::event_feed::open(state_, state_.thread.steps.index_of(step), std::move(request),
                                  client::reply_kind::events);
}

task<http::event_stream> user::llm(step_id step, http::request request) {
  return detail::event_feed::open(state_, state_.thread.steps.index_of(step), std::move(request),
                                  client::reply_kind::model_events);
}

}  // namespace cowrk
