// The channel for protocols whose replies come in the order of the requests: HTTP/1.1 and TCP echo.

#include "client/channel.hpp"
#include "client/inspector.hpp"
#include "client/trace.hpp"
#include "client/wire_latency.hpp"
#include "io/background_task.hpp"
#include "wire/echo_reader.hpp"
#include "wire/request_writer.hpp"

namespace cowrk::client {
namespace {

using namespace std::chrono_literals;
using progress = wire::response_reader::progress;

/// From this size on, letting the kernel drop a body saves more than its extra read costs.
constexpr std::uint64_t large_body = 24576;
/// How much to copy while looking for the head of a response that is expected to be large.
constexpr std::size_t head_read_size = 1024;
/// How many pipelined responses are counted in one go, if they are alike.
constexpr std::size_t longest_run = 32;
/// A connection that was unused for this long may have been closed without our noticing.
constexpr duration long_idle = 1ms;
/// How long to wait for a server to close, when it is suspected of closing after every response.
constexpr duration closing_grace = 100ms;

/// How long to wait for the reset that shows that a closed socket has turned a request away.
constexpr duration longest_wait_for_reset = 1s;

/// One send, and the replies to it.
struct round {
  std::size_t next = 0;
  std::size_t last = 0;
  time_point first_byte;
  /// The server may have closed the connection, as idle, before this round.
  bool was_idle = false;
  bool heard = false;
  /// The server has said that it will close.
  bool closing = false;
  /// A byte behind the last body was dropped with it, unread.
  bool dropped_surplus = false;
  /// Nothing is read until the inspector has caught up with its decoding.
  bool is_put_off = false;
  error_kind side = error_kind::read;
  error failure;

  [[nodiscard]] bool goes_on() const noexcept { return next < last && !closing && !failure; }
};

/// What the reader has made of some input.
struct reading {
  /// From where the reader began to the end of what has come.
  std::string_view input;
  std::size_t used = 0;
  progress state = progress::incomplete;
};

bool is_hang_up(error cause) {
  return cause == errors::connection_closed || cause == errors::connection_reset ||
         cause == errors::broken_pipe;
}

wire::response_sink* sink_of(const request_tracker& tracker) {
  return tracker.sinks != nullptr ? &tracker.sinks->at(0) : nullptr;
}

template <class Reader>
class ordered_channel final : public channel {
 public:
  ordered_channel(context& thread, route& to) : channel(thread, to), stream_(thread.loop) {}

  [[nodiscard]] bool is_open() const override {
    return stream_.is_open() && generation_ == route_.generation;
  }

  task<error> open(step_index step) override {
    if (stream_.is_open()) stream_.close();
    generation_ = route_.generation;
    const time_point started = thread_.loop.now();
    const error failure = co_await dial(thread_, route_, stream_, mark_);
    if (failure) {
      co_await backoff_.after_failure(thread_, step, failure, started);
      co_return failure;
    }
    backoff_.after_success();
    reader_.reset();
    if (inspector_) inspector_->reset();
    served_ = 0;
    requests_left_ = thread_.options.requests_per_connection;
    idle_since_ = thread_.loop.now();
    if (thread_.options.requests_per_connection == 1) stream_.socket().expect_short_life();
    co_return error{};
  }

  task<> exchange(request_tracker& tracker) override {
    for (round current; current.next < tracker.size(); current.next = tracker.first_queued()) {
      time_point now = thread_.loop.now();
      if (is_open() && closed_while_idle(now)) stream_.close();
      if (is_open() && now - idle_since_ > long_idle && stream_.socket().has_input()) {
        co_await drop_idle_input(tracker);
        now = thread_.loop.now();
      }
      if (!is_open()) {
        const bool opened = co_await open_for(tracker, current.next);
        if (!opened) break;
        now = idle_since_;
      }

      begin(tracker, current, now);
      {
        const result<std::size_t> sent =
            co_await stream_.send_some(tracker.send_deadline(), has_more_pieces());
        if (thread_.options.executor.kernel_timestamps) start_wire_clock(stream_.socket(), tracker);
        after_send(current, sent);
      }
      while (current.goes_on()) {
        {
          const result<io::lease> received = co_await receive(tracker, current);
          absorb(tracker, current, received);
        }
        if (current.is_put_off) [[unlikely]]
          co_await catch_up(tracker, current);
      }

      const bool ordinary = !current.failure && !current.closing && !current.dropped_surplus &&
                            !is_sending() && route_.reused_connections == route::reuse::works &&
                            requests_left_ > 0;
      if (!ordinary) co_await finish_round(tracker, current);
    }
  }

  task<> recover() override {
    if (inspector_) inspector_->reset();
    if (is_sending()) co_await extras_->sender.finish(thread_.loop.now());
    stream_.close();
  }

  task<> shut_down() override { return recover(); }

 private:
  bool closed_while_idle(time_point now) {
    if (now - idle_since_ > long_idle) return stream_.ended() || stream_.socket().hung_up();
    return served_ > 0 && (stream_.ended() || stream_.socket().seen_hung_up());
  }

  /// What came while no request was open would be taken for the next response. TLS's own messages are fine.
  task<> drop_idle_input(request_tracker& tracker) {
    while (is_open() && stream_.socket().has_input()) {
      const result<io::lease> received = co_await stream_.socket().recv(thread_.loop.now() + closing_grace);
      const bool spoke = received && !trim(stream_.decode(*received)).empty();
      if (spoke) tracker.recorder().count_stray_error(no_step, errors::unexpected_data);
      if (spoke || !received || stream_.ended()) stream_.close();
    }
  }

  void begin(request_tracker& tracker, round& current, time_point now) {
    current = {
        .next = current.next, .last = current.next, .was_idle = served_ > 0 || now - idle_since_ > long_idle};
    // Nothing may follow our own "Connection: close".
    for (; requests_left_ > 0 && current.last < tracker.size() && tracker.is_queued(current.last);
         ++current.last)
      requests_left_ = tracker.request(current.last).closes ? 0 : requests_left_ - 1;
    written_ = 0;
    mark_.is_new = served_ == 0;
    tracker.note_connection(mark_);
    tracker.launch(&route_, current.next, current.last, now);
    stream_.count_writes_in(tracker.recorder().totals.bytes_written);
    stream_.socket().set_working_set(this, &tracker);
    spliced_text::reader pieces = route_.forwarded ? in_absolute_form(tracker.batch(), current)
                                                   : tracker.batch().bytes(current.next, current.last);
    stream_.stage(pieces.next());
    if (!pieces.done() || extras_) made_extras().unstaged = pieces;
  }

  spliced_text::reader in_absolute_form(const wire::request_batch& batch, const round& current) {
    spliced_text& text = made_extras().forwarded_text;
    text.clear();
    wire::append_in_absolute_form(text, batch, current.next, current.last, "http://" + route_.url.authority,
                                  route_.proxy_field);
    return text.read();
  }

  [[nodiscard]] bool has_more_pieces() const noexcept { return extras_ && !extras_->unstaged.done(); }
  [[nodiscard]] bool is_sending() const noexcept { return extras_ && extras_->sender.running(); }

  void after_send(round& current, const result<std::size_t>& sent) {
    if (!sent && sent.error() != errors::timeout) {
      current.side = error_kind::write;
      current.failure = sent.error();
      return;
    }
    written_ += *sent;
    stream_.advance(*sent);
    // Reading has to go on meanwhile, or two full socket buffers would hold each other up for good.
    if (stream_.has_unsent() || has_more_pieces()) made_extras().sender.start(send_rest());
  }

  /// A failure needs no report of its own: the reader meets the same broken connection.
  task<> send_rest() {
    while (stream_.has_unsent() || has_more_pieces()) {
      if (!stream_.has_unsent()) stream_.stage(extras_->unstaged.next());
      if (stream_.is_held_back()) {
        const error failure = co_await stream_.wait_for_tls(never);
        if (failure) break;
      }
      const result<std::size_t> sent = co_await stream_.send_some(never, has_more_pieces());
      if (!sent) break;
      written_ += *sent;
      stream_.advance(*sent);
      thread_.ledger.note_progress();
    }
  }

  io::recv_awaitable receive(const request_tracker& tracker, const round& current) {
    const bool large = reader_.head().content_length >= large_body && !reader_.delivers_body() &&
                       stream_.can_discard() && !route_.has_sent_surplus;
    if (!large) return stream_.socket().recv(tracker.deadline());
    if (reader_.skippable() == 0) return stream_.socket().recv(tracker.deadline(), head_read_size);
    // Asking for one byte too many makes the read short, from which epoll's executor knows that the socket is
    // empty.
    return stream_.socket().discard(reader_.skippable() + (current.next + 1 == current.last ? 1 : 0),
                                    tracker.deadline());
  }

  void absorb(request_tracker& tracker, round& current, const result<io::lease>& received) {
    const time_point now = idle_since_ = thread_.loop.now();
    error ended = received.error();
    if (ended == errors::timeout) {
      if (!tracker.expire(now)) return;
      current.side = error_kind::timeout;
    } else if (!ended && received->bytes().empty()) {
      absorb_discarded(tracker, current, received->size(), now);
    } else if (!ended) {
      const std::string_view input = stream_.decode(*received);
      tracker.recorder().totals.bytes_read += input.size();
      thread_.ledger.note_progress();
      absorb_bytes(tracker, current, input, now);
      ended = stream_.ended();
    }
    if (ended) absorb_end(tracker, current, ended, now);
    if (!ended && current.goes_on()) tracker.recorder().tail.silences.note_input(now);
  }

  void absorb_end(request_tracker& tracker, round& current, error ended, time_point now) {
    if (!current.goes_on()) return;
    const bool ends_body = ended == errors::connection_closed && reader_.ends_at_close();
    if (ends_body && !current.is_put_off && inspector_) {
      inspector_->end_body();
      if (inspector_->is_behind()) put_off(current, {});
    }
    if (current.is_put_off) {
      extras_->ended_meanwhile = ended;
    } else if (ends_body) {
      if (stream_.tls() != nullptr && !stream_.ended())
        ++tracker.recorder().totals.bodies_without_close_notify;
      complete(tracker, current, now);
      current.closing = true;
    } else {
      current.failure = ended;
    }
  }

  void absorb_discarded(request_tracker& tracker, round& current, std::uint64_t size, time_point now) {
    tracker.recorder().totals.bytes_read += size;
    thread_.ledger.note_progress();
    const std::uint64_t body = std::min(size, reader_.skippable());
    if (reader_.skip(body) == progress::complete) complete(tracker, current, now);
    // It may have been the start of a harmless line break. Whatever follows it will tell.
    if (size > body) current.dropped_surplus = route_.has_sent_surplus = true;
  }

  void absorb_bytes(request_tracker& tracker, round& current, std::string_view input, time_point now) {
    // Each of thousands of streams has left the caches by its next event.
    if (tracker.has_events() && inspector_) [[unlikely]] {
      prefetch_whole(inspector_.get());
      tracker.prefetch_meters();
      inspector_->prefetch_stream();
    }
    wire::response_sink* const sink = sink_of(tracker);
    if (sink != nullptr && !current.heard) {
      prefetch_whole(inspector_.get());
      tracker.sinks->prefetch();
    }
    while (!input.empty() && current.goes_on()) {
      current.heard = true;
      if (!reader_.started()) current.first_byte = now;
      const bool is_head = tracker.request(current.next).is_head;
      if constexpr (std::is_same_v<Reader, wire::echo_reader>)
        reader_.expect(tracker.batch().payload(tracker.request(current.next)).next());
      const std::size_t most =
          sink == nullptr
              ? tracker.run_of_alike(current.next, std::min(current.last, current.next + longest_run))
              : 0;
      std::string_view run = input;
      if (const std::size_t count =
              reader_.read_run(input, is_head, most, tracker.unexamined_statuses(current.next))) {
        if (tracker.wants_heads(current.next, count, now)) [[unlikely]]
          show_heads(tracker, current.next, count, run, now);
        count_responses(tracker, current, now, count);
        continue;
      }
      // It has read a head whose body is still to come.
      run.remove_suffix(input.size());
      if (!run.empty()) tracker.note_head(current.next, reader_.head().status, run);
      const std::string_view arrived = input;
      if (!inspector_) inspector_ = std::make_unique<inspector>();
      inspector_->aim(tracker, current.next, sink);
      // A stream's group must be known before its first event.
      inspector_->lasting_input = tracker.has_events() ? std::string_view() : input;
      const progress state = reader_.read(input, is_head, inspector_.get());
      if (state == progress::complete) inspector_->end_body();
      const std::string_view head = std::exchange(inspector_->unshown_head, {});
      if (state != progress::complete || tracker.wants_heads(current.next, 1, now))
        tracker.note_head(current.next, reader_.head().status, head);
      const reading made{arrived, arrived.size() - input.size(), state};
      if (inspector_->is_behind()) [[unlikely]] {
        put_off(current, made);
        return;
      }
      act_on(tracker, current, made, now);
    }
    if (current.failure || current.closing || input.empty() || trim(input).empty()) return;
    // Bytes that answer no request would be taken for the next response.
    tracker.recorder().count_stray_error(no_step, errors::unexpected_data);
    current.closing = true;
  }

  [[gnu::noinline]] void show_heads(request_tracker& tracker, std::size_t first, std::size_t count,
                                    std::string_view run, time_point now) {
    std::size_t last = first + count;
    while (!tracker.wants_heads(last - 1, 1, now)) --last;
    for (std::size_t i = first; i < last; ++i) {
      const auto [head, body_size] = reader_.take_from_run(run, tracker.request(i).is_head);
      if (!tracker.wants_heads(i, 1, now)) continue;
      tracker.note_head(i, reader_.head().status, head);
      tracker.note_body_size(i, body_size);
    }
  }

  void act_on(request_tracker& tracker, round& current, const reading& made, time_point now) {
    if (inspector_->refusal() || made.state == progress::malformed) [[unlikely]] {
      current.failure = inspector_->refusal() ? inspector_->refusal() : reader_.problem();
      if (inspector_->has_reported()) return;
      tracker.sample(current.next, current.failure, {.body = made.input});
      if (thread_.options.trace == tracing::exchanges) print_trace("< ", made.input);
    } else if (made.state == progress::complete) {
      complete(tracker, current, now);
    }
  }

  void put_off(round& current, const reading& made) {
    extras& kept = made_extras();
    kept.put_off_input = made.input;
    kept.put_off = made;
    kept.ended_meanwhile = {};
    inspector_->caught_up = &kept.caught_up;
    current.is_put_off = true;
  }

  /// What has come keeps the time at which it came, so the wait is in no latency of a whole response.
  task<> catch_up(request_tracker& tracker, round& current) {
    while (std::exchange(current.is_put_off, false)) {
      while (inspector_->is_behind()) co_await extras_->caught_up.wait(thread_.loop);
      const std::string input = std::exchange(extras_->put_off_input, {});
      const reading made{input, extras_->put_off.used, extras_->put_off.state};
      const error ended = extras_->ended_meanwhile;
      act_on(tracker, current, made, idle_since_);
      absorb_bytes(tracker, current, made.input.substr(made.used), idle_since_);
      if (ended) absorb_end(tracker, current, ended, idle_since_);
    }
  }

  void complete(request_tracker& tracker, round& current, time_point now) {
    tracker.note_body_size(current.next, reader_.body_size());
    count_responses(tracker, current, now, 1);
  }

  void count_responses(request_tracker& tracker, round& current, time_point now, std::size_t count) {
    // Its events were timed as they were read.
    if (tracker.has_events()) now = thread_.loop.now();
    tracker.respond(current.next, reader_.head().status, current.first_byte, now, count,
                    inspector_ ? inspector_->conclude() : error());
    if (thread_.options.executor.kernel_timestamps) [[unlikely]]
      record_wire_latency(thread_, stream_.socket(), tracker, current.next, count, now);
    current.closing =
        !reader_.head().keep_alive || (tracker.has_events() && tracker.meter(current.next).ends_connection);
    current.next += count;
    served_ += count;
    route_.answered_at = now;
    if (served_ > 1 && route_.reused_connections != route::reuse::works) learn_that_reuse_works();
    if (tracker.sinks != nullptr) tracker.sinks->at(0).on_end();
  }

  /// Everything but a round that simply succeeded on a connection that stays open.
  task<> finish_round(request_tracker& tracker, round& current) {
    const time_point now = thread_.loop.now();
    bool keep = !current.failure && !current.closing && requests_left_ > 0;
    // A server may answer before it has read all of a large request.
    if (is_sending()) co_await extras_->sender.finish(keep ? now + thread_.options.timeout : now);
    if (current.failure && current.heard && inspector_) {
      inspector_->aim(tracker, current.next, sink_of(tracker));
      inspector_->on_failure();
    }
    if (current.next < current.last) co_await end_unanswered(tracker, current);

    keep = keep && !stream_.has_unsent() && !has_more_pieces();
    const bool is_suspect = route_.reused_connections == route::reuse::may_close_after_each;
    // The watch would be part of the latency of an arrival that goes on.
    if (is_suspect && tracker.is_redirected()) keep = false;
    if (keep && is_suspect) keep = co_await stays_open();
    if (keep && current.dropped_surplus) co_await drop_idle_input(tracker);
    if (!keep) stream_.close();
  }

  /// Fails the requests that the connection's end left unanswered, or queues those that may be sent again.
  task<> end_unanswered(request_tracker& tracker, const round& current) {
    const bool closed_as_idle = !current.heard && current.was_idle && is_hang_up(current.failure);
    // A FIN that acknowledges nothing of the round was sent before the round arrived.
    const bool closed_first = closed_as_idle && (current.side == error_kind::write ||
                                                 (current.failure != errors::connection_reset &&
                                                  stream_.socket().unacknowledged_bytes() >= written_));
    // A server that closes after each response, unannounced, looks like one that drops second requests.
    // `stays_open` tells them apart on the next connection.
    const bool may_close_after_each = closed_as_idle && !closed_first && served_ == 1 &&
                                      route_.reused_connections != route::reuse::works &&
                                      thread_.loop.now() - tracker.launched_at() <= closing_grace;
    if (may_close_after_each) route_.reused_connections = route::reuse::may_close_after_each;

    const bool resends = current.closing || closed_first || may_close_after_each;
    bool surely_unread = closed_first && current.side == error_kind::write;
    if (closed_first && !surely_unread && !tracker.are_idempotent(current.next, current.last))
      surely_unread = co_await was_turned_away();
    for (std::size_t i = current.next; i < current.last; ++i) {
      if (resends && (surely_unread || tracker.request(i).idempotent)) {
        tracker.requeue(i);
        if (may_close_after_each) route_.excused_closes.push_back(current.failure);
      } else {
        tracker.fail(i, current.side, current.failure ? current.failure : errors::connection_closed,
                     thread_.loop.now());
      }
    }
  }

  /// A server that has closed only its output may still read the round. One that has closed it all resets it.
  task<bool> was_turned_away() {
    const time_point deadline = thread_.loop.now() + longest_wait_for_reset;
    while (true) {
      const bool was_reset = stream_.socket().was_reset();
      if (stream_.socket().unacknowledged_bytes() < written_ || thread_.loop.now() >= deadline)
        co_return false;
      if (was_reset) co_return true;
      co_await thread_.loop.sleep_for(1ms);
    }
  }

  task<bool> stays_open() {
    const result<io::lease> received = co_await stream_.socket().recv(thread_.loop.now() + closing_grace);
    const bool open = received.error() == errors::timeout;
    if (open) learn_that_reuse_works();
    route_.excused_closes.clear();
    co_return open;
  }

  void learn_that_reuse_works() {
    route_.reused_connections = route::reuse::works;
    for (const error cause : std::exchange(route_.excused_closes, {}))
      thread_.recorder_now().count_stray_error(no_step, cause);
  }

  /// Only large requests, proxies and large compressed responses need these.
  struct extras {
    explicit extras(io::executor& loop) : sender(loop) {}

    io::background_task sender;
    /// What follows the piece that is staged in the stream.
    spliced_text::reader unstaged;
    spliced_text forwarded_text;
    /// What is to be acted on once the inspector has caught up, and a copy of its input.
    reading put_off;
    std::string put_off_input;
    error ended_meanwhile;
    io::condition caught_up;
  };

  extras& made_extras() {
    if (!extras_) extras_ = std::make_unique<extras>(thread_.loop);
    return *extras_;
  }

  net::stream stream_;
  Reader reader_;
  connection_mark mark_;
  /// Responses that are ordinary, right and whole never need it.
  std::unique_ptr<inspector> inspector_;
  std::uint64_t served_ = 0;
  std::uint64_t requests_left_ = 0;
  /// How many bytes of this round the socket has taken.
  std::uint64_t written_ = 0;
  std::uint32_t generation_ = 0;
  time_point idle_since_;
  std::unique_ptr<extras> extras_;
};

}  // namespace

std::unique_ptr<channel> make_http1_channel(context& thread, route& to) {
  return std::make_unique<ordered_channel<wire::response_reader>>(thread, to);
}

std::unique_ptr<channel> make_echo_channel(context& thread, route& to) {
  return std::make_unique<ordered_channel<wire::echo_reader>>(thread, to);
}

}  // namespace cowrk::client
