// The channel for protocols whose replies come in the order of the requests: HTTP/1.1 and TCP echo.

#include "client/channel.hpp"
#include "engine/worker.hpp"
#include "net/tcp.hpp"
#include "wire/echo_reader.hpp"

namespace cowrk::engine {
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
  fault side = fault::read;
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
  ordered_channel(worker& owner, route& way, Args&... reader_arguments)
      : channel(owner, way), stream_(owner.loop()), reader_(reader_arguments...) {}

  [[nodiscard]] bool is_open() const override { return stream_.is_open(); }

  task<error> open(step_index step) override {
    const error failure = co_await dial(owner_, route_, stream_);
    if (failure) {
      co_await backoff_.after_failure(owner_, step, failure);
      co_return failure;
    }
    backoff_.after_success();
    reader_.reset();
    served_ = 0;
    idle_since_ = clock::now();
    if (owner_.plan().requests_per_connection == 1) stream_.socket().expect_short_life();
    co_return error{};
  }

  task<> exchange(flight& trip) override {
    for (round turn; turn.next < trip.size();) {
      time_point now = clock::now();
      if (is_open() && closed_while_idle(now)) stream_.close();
      if (is_open() && now - idle_since_ > long_idle && stream_.socket().has_input()) {
        co_await drop_idle_input(trip);
        now = clock::now();
      }
      if (!is_open()) {
        const bool opened = co_await open_for(trip, turn.next);
        if (!opened) break;
        now = idle_since_;
      }

      begin(trip, turn, now);
      {
        const result<std::size_t> sent = co_await stream_.send_some(trip.patience());
        after_send(turn, sent);
      }
      while (turn.goes_on()) {
        const result<io::lease> received = co_await receive(trip, turn);
        absorb(trip, turn, received);
      }

      const bool ordinary = !turn.failure && !turn.closing && !stream_.sending() &&
                            route_.reused_connections == route::reuse::works &&
                            served_ < owner_.plan().requests_per_connection;
      if (!ordinary) co_await wind_up(trip, turn);
    }
  }

 private:
  bool closed_while_idle(time_point now) {
    if (now - idle_since_ > long_idle) return stream_.ended() || stream_.socket().hung_up();
    return served_ > 0 && (stream_.ended() || stream_.socket().seen_hung_up());
  }

  /// What came while no request was open would be taken for the next response. TLS's own messages are fine.
  task<> drop_idle_input(flight& trip) {
    while (is_open() && stream_.socket().has_input()) {
      const result<io::lease> received = co_await stream_.socket().recv(clock::now() + closing_grace);
      const bool spoke = received && !trim(stream_.decode(*received)).empty();
      if (spoke) trip.records().fault_of(no_step, fault::read, errors::unexpected_data);
      if (spoke || !received || stream_.ended()) stream_.close();
    }
  }

  void begin(flight& trip, round& turn, time_point now) {
    const std::uint64_t allowed = owner_.plan().requests_per_connection - served_;
    turn = {.next = turn.next,
            .last = turn.next + std::min<std::uint64_t>(trip.size() - turn.next, allowed),
            .was_idle = served_ > 0 || now - idle_since_ > long_idle};
    if constexpr (std::is_same_v<Reader, wire::echo_reader>) reader_.expect(trip.batch.range(0, 1));
    if ((trip.listener != nullptr || route_.forwarded) && !extras_) extras_ = std::make_unique<extras>();
    trip.launch(turn.next, turn.last, now);
    stream_.count_writes_in(trip.records().totals.bytes_written);
    stream_.socket().set_working_set(this, &trip);
    stream_.stage(route_.forwarded ? in_absolute_form(trip.batch, turn)
                                   : trip.batch.range(turn.next, turn.last));
  }

  std::string_view in_absolute_form(const request_batch& batch, const round& turn) {
    std::string& text = extras_->forwarded_text;
    text.clear();
    for (std::size_t i = turn.next; i < turn.last; ++i) {
      std::string_view request = batch.range(i, i + 1);
      text.append(take_until(request, ' ')).append(" ");
      if (request.starts_with('/')) text.append("http://").append(route_.url.authority);
      text.append(take_until(request, '\n')).append("\n").append(route_.proxy_field).append(request);
    }
    return text;
  }

  void after_send(round& turn, const result<std::size_t>& sent) {
    if (!sent && sent.error() != errors::timeout) {
      turn.side = fault::write;
      turn.failure = sent.error();
      return;
    }
    stream_.advance(*sent);
    // Reading has to go on meanwhile, or two full socket buffers would hold each other up for good.
    if (stream_.has_unsent()) stream_.send_rest_in_background();
  }

  io::recv_awaitable receive(const flight& trip, const round& turn) {
    const bool large =
        reader_.head().content_length >= large_body && trip.listener == nullptr && stream_.can_discard();
    if (!large) return stream_.socket().recv(trip.deadline());
    if (reader_.skippable() == 0) return stream_.socket().recv(trip.deadline(), head_read_size);
    // One byte more than can come makes the read short, which tells epoll's executor that the socket is
    // empty.
    return stream_.socket().discard(reader_.skippable() + (turn.next + 1 == turn.last ? 1 : 0),
                                    trip.deadline());
  }

  void absorb(flight& trip, round& turn, const result<io::lease>& received) {
    const time_point now = idle_since_ = clock::now();
    error ended = received.error();
    if (ended == errors::timeout) {
      if (!trip.expire(now)) return;
      turn.side = fault::timeout;
    } else if (!ended && received->bytes().empty()) {
      absorb_discarded(trip, turn, received->size(), now);
    } else if (!ended) {
      absorb_bytes(trip, turn, stream_.decode(*received), now);
      ended = stream_.ended();
    }
    if (!ended || !turn.goes_on()) return;
    if (ended == errors::connection_closed && reader_.ends_at_close()) {
      complete(trip, turn, now);
      turn.closing = true;
    } else {
      turn.failure = ended;
    }
  }

  void absorb_discarded(flight& trip, round& turn, std::uint64_t size, time_point now) {
    trip.records().totals.bytes_read += size;
    const std::uint64_t body = std::min(size, reader_.skippable());
    if (reader_.skip(body) == progress::complete) complete(trip, turn, now);
    if (size > body) drop_surplus(trip, turn);
  }

  void absorb_bytes(flight& trip, round& turn, std::string_view input, time_point now) {
    trip.records().totals.bytes_read += input.size();
    wire::kept_response* const kept = trip.listener != nullptr ? &extras_->response : nullptr;
    while (!input.empty() && turn.goes_on()) {
      turn.heard = true;
      if (!reader_.started()) turn.first_byte = now;
      const bool is_head = trip.batch.slots[turn.next].is_head;
      const std::size_t most =
          kept == nullptr ? trip.batch.run_of_alike(turn.next, std::min(turn.last, turn.next + longest_run))
                          : 0;
      if (const std::size_t count = reader_.read_repeats(input, is_head, most)) {
        complete(trip, turn, now, count);
        continue;
      }
      const progress state = reader_.read(input, is_head, kept);
      if (state == progress::complete) complete(trip, turn, now);
      if (state == progress::malformed) turn.failure = reader_.problem();
    }
    if (!turn.failure && !turn.closing && !input.empty() && !trim(input).empty()) drop_surplus(trip, turn);
  }

  /// Bytes that answer no request would be taken for the next response.
  static void drop_surplus(flight& trip, round& turn) {
    trip.records().fault_of(no_step, fault::read, errors::unexpected_data);
    turn.closing = true;
  }

  void complete(flight& trip, round& turn, time_point now, std::size_t count = 1) {
    trip.respond(turn.next, reader_.head().status, turn.first_byte, now, count);
    turn.next += count;
    turn.closing = !reader_.head().keep_alive;
    served_ += count;
    if (served_ > 1) route_.reused_connections = route::reuse::works;
    if (trip.listener != nullptr) trip.listener->on_response(extras_->response);
  }

  /// Everything but a round that simply succeeded on a connection that stays open.
  task<> wind_up(flight& trip, round& turn) {
    const bool resend = turn.closing || (turn.failure && closed_before_reading(trip, turn));
    const time_point now = clock::now();
    for (std::size_t i = turn.next; i < turn.last; ++i) {
      if (resend) {
        trip.withdraw(i);
      } else {
        trip.fail(i, turn.side, turn.failure, now);
      }
    }
    if (!resend) turn.next = turn.last;

    bool keep = !turn.failure && !turn.closing && served_ < owner_.plan().requests_per_connection;
    // A server may answer before it has read all of a large request.
    if (stream_.sending()) co_await stream_.finish_sending(keep ? now + owner_.plan().timeout : now);
    keep = keep && !stream_.has_unsent();
    if (keep && (unexplained_close_ || route_.reused_connections == route::reuse::server_closes)) {
      keep = co_await stays_open(trip);
    }
    if (!keep) stream_.close();
  }

  /// Whether the server closed an idle connection, which is no error, rather than dropped a request.
  bool closed_before_reading(const flight& trip, const round& turn) {
    if (turn.heard || !turn.was_idle || !is_hang_up(turn.failure)) return false;
    if (turn.side == fault::write) return true;
    // A FIN that does not acknowledge the request was sent before the request arrived.
    if (turn.failure != errors::connection_reset && net::has_unacknowledged_bytes(stream_.socket().fd()))
      return true;
    // A server that closes after each response, unannounced, looks like one that drops second requests.
    // `stays_open` tells them apart on the next connection.
    if (served_ != 1 || route_.reused_connections == route::reuse::works) return false;
    if (clock::now() - trip.sent_at() > closing_grace) return false;
    unexplained_close_ = turn.failure;
    return true;
  }

  task<bool> stays_open(flight& trip) {
    const result<io::lease> received = co_await stream_.socket().recv(clock::now() + closing_grace);
    const bool open = received.error() == errors::timeout;
    const error earlier = std::exchange(unexplained_close_, {});
    route_.reused_connections = open ? route::reuse::works : route::reuse::server_closes;
    if (open && earlier) trip.records().fault_of(no_step, fault::read, earlier);
    co_return open;
  }

  /// Only scripts and proxies need these.
  struct extras {
    wire::kept_response response;
    std::string forwarded_text;
  };

  net::stream stream_;
  Reader reader_;
  std::uint64_t served_ = 0;
  time_point idle_since_;
  error unexplained_close_;
  std::unique_ptr<extras> extras_;
};

}  // namespace

std::unique_ptr<channel> make_http1_channel(worker& owner, route& way) {
  return std::make_unique<ordered_channel<wire::response_reader>>(owner, way, owner.last_head());
}

std::unique_ptr<channel> make_echo_channel(worker& owner, route& way) {
  return std::make_unique<ordered_channel<wire::echo_reader>>(owner, way);
}

}  // namespace cowrk::engine
