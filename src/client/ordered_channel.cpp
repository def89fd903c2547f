// The channel for protocols whose replies come in the order of the requests: HTTP/1.1 and TCP echo.

#include "client/channel.hpp"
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
  error_kind side = error_kind::read;
  error failure;

  [[nodiscard]] bool goes_on() const noexcept { return next < last && !closing && !failure; }
};

bool is_hang_up(error cause) {
  return cause == errors::connection_closed || cause == errors::connection_reset ||
         cause == errors::broken_pipe;
}

template <class Reader>
class ordered_channel final : public channel {
 public:
  template <class... Args>
  ordered_channel(context& thread, route& to, Args&... reader_arguments)
      : channel(thread, to), stream_(thread.loop), reader_(reader_arguments...) {}

  [[nodiscard]] bool is_open() const override { return stream_.is_open(); }

  task<error> open(step_index step) override {
    const error failure = co_await dial(thread_, route_, stream_);
    if (failure) {
      co_await backoff_.after_failure(thread_, step, failure);
      co_return failure;
    }
    backoff_.after_success();
    reader_.reset();
    served_ = 0;
    idle_since_ = thread_.loop.now();
    if (thread_.options.requests_per_connection == 1) stream_.socket().expect_short_life();
    co_return error{};
  }

  task<> exchange(request_tracker& tracker) override {
    for (round current; current.next < tracker.size();) {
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
        after_send(current, sent);
      }
      while (current.goes_on()) {
        const result<io::lease> received = co_await receive(tracker, current);
        absorb(tracker, current, received);
      }

      const bool ordinary = !current.failure && !current.closing && !is_sending() &&
                            route_.reused_connections == route::reuse::works &&
                            served_ < thread_.options.requests_per_connection;
      if (!ordinary) co_await finish_round(tracker, current);
    }
  }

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
      if (spoke) tracker.recorder().count_error(no_step, error_kind::read, errors::unexpected_data);
      if (spoke || !received || stream_.ended()) stream_.close();
    }
  }

  void begin(request_tracker& tracker, round& current, time_point now) {
    const std::uint64_t allowed = thread_.options.requests_per_connection - served_;
    current = {.next = current.next,
               .last = current.next + std::min<std::uint64_t>(tracker.size() - current.next, allowed),
               .was_idle = served_ > 0 || now - idle_since_ > long_idle};
    tracker.launch(current.next, current.last, now);
    stream_.count_writes_in(tracker.recorder().totals.bytes_written);
    stream_.socket().set_working_set(this, &tracker);
    wire::spliced_text::reader pieces = route_.forwarded ? in_absolute_form(tracker.batch(), current)
                                                         : tracker.batch().bytes(current.next, current.last);
    stream_.stage(pieces.next());
    if (!pieces.done() || extras_) made_extras().unstaged = pieces;
  }

  wire::spliced_text::reader in_absolute_form(const wire::request_batch& batch, const round& current) {
    wire::spliced_text& text = made_extras().forwarded_text;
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
    stream_.advance(*sent);
    // Reading has to go on meanwhile, or two full socket buffers would hold each other up for good.
    if (stream_.has_unsent() || has_more_pieces()) made_extras().sender.start(send_rest());
  }

  /// A failure needs no report of its own: the reader meets the same broken connection.
  task<> send_rest() {
    while (true) {
      const error failure = co_await stream_.flush(never, has_more_pieces());
      if (failure || !has_more_pieces()) break;
      stream_.stage(extras_->unstaged.next());
    }
  }

  io::recv_awaitable receive(const request_tracker& tracker, const round& current) {
    const bool large =
        reader_.head().content_length >= large_body && !reader_.delivers_body() && stream_.can_discard();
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
      absorb_bytes(tracker, current, stream_.decode(*received), now);
      ended = stream_.ended();
    }
    if (!ended || !current.goes_on()) return;
    if (ended == errors::connection_closed && reader_.ends_at_close()) {
      complete(tracker, current, now);
      current.closing = true;
    } else {
      current.failure = ended;
    }
  }

  void absorb_discarded(request_tracker& tracker, round& current, std::uint64_t size, time_point now) {
    tracker.recorder().totals.bytes_read += size;
    const std::uint64_t body = std::min(size, reader_.skippable());
    if (reader_.skip(body) == progress::complete) complete(tracker, current, now);
    if (size > body) drop_surplus(tracker, current);
  }

  void absorb_bytes(request_tracker& tracker, round& current, std::string_view input, time_point now) {
    tracker.recorder().totals.bytes_read += input.size();
    wire::response_sink* const sink = tracker.sinks != nullptr ? &tracker.sinks->at(0) : nullptr;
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
      if (const std::size_t count = reader_.read_repeats(input, is_head, most)) {
        complete(tracker, current, now, count);
        continue;
      }
      const progress state = reader_.read(input, is_head, sink);
      if (state == progress::complete) complete(tracker, current, now);
      if (state == progress::malformed) current.failure = reader_.problem();
    }
    if (!current.failure && !current.closing && !input.empty() && !trim(input).empty())
      drop_surplus(tracker, current);
  }

  /// Bytes that answer no request would be taken for the next response.
  static void drop_surplus(request_tracker& tracker, round& current) {
    tracker.recorder().count_error(no_step, error_kind::read, errors::unexpected_data);
    current.closing = true;
  }

  void complete(request_tracker& tracker, round& current, time_point now, std::size_t count = 1) {
    tracker.respond(current.next, reader_.head().status, current.first_byte, now, count);
    current.next += count;
    current.closing = !reader_.head().keep_alive;
    served_ += count;
    if (served_ > 1 && route_.reused_connections != route::reuse::works) learn_that_reuse_works();
    if (tracker.sinks != nullptr) tracker.sinks->at(0).on_end();
  }

  /// Everything but a round that simply succeeded on a connection that stays open.
  task<> finish_round(request_tracker& tracker, round& current) {
    const bool resend = current.closing || (current.failure && closed_before_reading(tracker, current));
    const time_point now = thread_.loop.now();
    for (std::size_t i = current.next; i < current.last; ++i) {
      if (resend) {
        tracker.requeue(i);
      } else {
        tracker.fail(i, current.side, current.failure, now);
      }
    }
    if (!resend) current.next = current.last;

    bool keep = !current.failure && !current.closing && served_ < thread_.options.requests_per_connection;
    // A server may answer before it has read all of a large request.
    if (is_sending()) co_await extras_->sender.finish(keep ? now + thread_.options.timeout : now);
    keep = keep && !stream_.has_unsent() && !has_more_pieces();
    if (keep && route_.reused_connections == route::reuse::may_close_after_each) {
      keep = co_await stays_open();
    }
    if (!keep) stream_.close();
  }

  /// Whether the server closed an idle connection, which is no error, rather than dropped a request.
  bool closed_before_reading(const request_tracker& tracker, const round& current) {
    if (current.heard || !current.was_idle || !is_hang_up(current.failure)) return false;
    if (current.side == error_kind::write) return true;
    // A FIN that does not acknowledge the request was sent before the request arrived.
    if (current.failure != errors::connection_reset && stream_.socket().has_unacknowledged_bytes())
      return true;
    // A server that closes after each response, unannounced, looks like one that drops second requests.
    // `stays_open` tells them apart on the next connection.
    if (served_ != 1 || route_.reused_connections == route::reuse::works) return false;
    if (thread_.loop.now() - tracker.launched_at() > closing_grace) return false;
    route_.reused_connections = route::reuse::may_close_after_each;
    route_.excused_closes.push_back(current.failure);
    return true;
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
      thread_.recorder_now().count_error(no_step, error_kind::read, cause);
  }

  /// Only large requests and proxies need these.
  struct extras {
    explicit extras(io::executor& loop) : sender(loop) {}

    io::background_task sender;
    /// What follows the piece that is staged in the stream.
    wire::spliced_text::reader unstaged;
    wire::spliced_text forwarded_text;
  };

  extras& made_extras() {
    if (!extras_) extras_ = std::make_unique<extras>(thread_.loop);
    return *extras_;
  }

  net::stream stream_;
  Reader reader_;
  std::uint64_t served_ = 0;
  time_point idle_since_;
  std::unique_ptr<extras> extras_;
};

}  // namespace

std::unique_ptr<channel> make_http1_channel(context& thread, route& to) {
  return std::make_unique<ordered_channel<wire::response_reader>>(thread, to, thread.last_head);
}

std::unique_ptr<channel> make_echo_channel(context& thread, route& to) {
  return std::make_unique<ordered_channel<wire::echo_reader>>(thread, to);
}

}  // namespace cowrk::client
