// The channel on which a request is one UDP datagram, and its response the next one that comes.

#include "client/channel.hpp"
#include "client/message_judge.hpp"
#include "client/source_ports.hpp"
#include "client/trace.hpp"
#include "client/udp_setup.hpp"

namespace cowrk::client {
namespace {

/// Other programs may hold some of the ports.
constexpr int most_ports_tried = 64;

class datagram_channel final : public channel, private surplus_source {
 public:
  datagram_channel(context& thread, route& to) : channel(thread, to) { thread.surplus.add(*this); }
  datagram_channel(const datagram_channel&) = delete;
  datagram_channel& operator=(const datagram_channel&) = delete;
  ~datagram_channel() override { close(); }

  [[nodiscard]] bool is_open() const override {
    return socket_ && served_ < thread_.options.requests_per_connection;
  }

  task<error> open(step_index step) override {
    count_surplus();
    close();
    const time_point started = thread_.loop.now();
    const endpoints ends = next_endpoints(thread_, route_);
    const error failure = co_await open_socket(ends);
    if (failure) {
      count_for_address(thread_, ends.remote, failure);
      co_await backoff_.after_failure(thread_, step, failure, started);
      co_return failure;
    }
    const time_point now = thread_.loop.now();
    mark_ = thread_.connections.enter(ends.remote, now, now, now);
    served_ = 0;
    replies_ = {};
    co_return failure;
  }

  task<> exchange(request_tracker& tracker) override {
    COWRK_ASSERT(tracker.size() == 1);
    // Nothing sends a lost datagram again, so waiting on would be for ever.
    tracker.abort_on_timeout = true;
    const std::string_view request = bytes_of(tracker);
    if (request.size() > io::largest_datagram) {
      thread_.end_run(refusal_of_datagram(request.size()));
      co_return;
    }
    count_surplus();
    if (!is_open()) {
      const bool opened = co_await open_for(tracker, 0);
      if (!opened) co_return;
    }

    launch(tracker);
    const result<std::size_t> sent = co_await socket_.send(request, request.size(), tracker.send_deadline());
    error failure = sent.error();
    const error_kind side = failure ? error_kind::write : error_kind::read;
    if (!failure) tracker.recorder().totals.bytes_written += request.size();
    while (is_reply_owed_ && !failure) {
      const result<io::datagram_batch> batch = co_await socket_.recv(tracker.deadline());
      if (batch) {
        take_reply(tracker, request, *batch);
      } else if (batch.error() != errors::timeout || tracker.expire(thread_.loop.now())) {
        failure = batch.error();
      }
    }
    if (!failure) co_return;

    const bool is_lost = failure == errors::timeout;
    tracker.fail(0, is_lost ? error_kind::timeout : side, failure, thread_.loop.now());
    is_reply_owed_ = is_lost;
    close();
    // A refusal comes at once, so a closed loop would spin on it.
    if (!is_lost && !thread_.ledger.paced() && thread_.ledger.quota() > 0)
      co_await backoff_.pause(thread_.loop);
  }

 private:
  task<error> open_socket(const endpoints& ends) {
    const net::address local =
        ends.local.data != nullptr ? net::address::of(ends.local) : net::address::any(ends.remote.family());
    ports_ = &source_ports::of(local, thread_.shard);
    for (int tried = 0; tried < most_ports_tried; ++tried) {
      port_ = ports_->take(thread_.loop.now());
      if (port_ == 0) break;
      // On the port of a local server that is down, the socket would answer itself.
      if (port_ != ends.remote.port()) {
        const net::address bound = local.with_port(port_);
        result<io::datagram_socket> opened =
            co_await open_udp_socket(thread_.loop, ends.remote, bound.view());
        if (opened) {
          socket_ = std::move(*opened);
          // Until it was connected, anybody could send to it.
          socket_.drop_input();
          co_return error{};
        }
        if (opened.error() != errors::out_of_local_ports) {
          close();
          co_return opened.error();
        }
      }
      give_port_up();
    }
    co_return errors::out_of_local_ports;
  }

  void close() {
    socket_.reset();
    if (std::exchange(is_reply_owed_, false)) give_port_up();
    if (port_ != 0) ports_->give_back(std::exchange(port_, 0));
  }

  void give_port_up() {
    using namespace std::chrono_literals;
    const duration rest = 10 * std::clamp<duration>(thread_.options.timeout, 1s, 1h);
    ports_->give_up(std::exchange(port_, 0), thread_.loop.now() + rest);
  }

  std::string_view bytes_of(const request_tracker& tracker) {
    const spliced_text::reader whole = tracker.batch().payload(tracker.request(0));
    spliced_text::reader pieces = whole;
    const std::string_view first = pieces.next();
    if (pieces.done()) return first;
    joined_request_ = joined(whole);
    return joined_request_;
  }

  void launch(request_tracker& tracker) {
    mark_.is_new = served_ == 0;
    tracker.note_connection(mark_);
    tracker.launch(&route_, 0, 1, thread_.loop.now());
    is_reply_owed_ = true;
  }

  void take_reply(request_tracker& tracker, std::string_view request, const io::datagram_batch& batch) {
    const time_point now = thread_.loop.now();
    std::size_t count = 0;
    batch.for_each([&](std::string_view reply, io::address_view /*from*/) {
      if (++count > 1) return;
      if (thread_.options.trace == tracing::exchanges) print_trace("< ", reply);
      tracker.recorder().totals.bytes_read += reply.size();
      tracker.respond(0, 0, never, now, 1, judge_message(tracker, 0, reply, "UDP datagram\r\n"));
      // The first reply on a port cannot be another request's, so only later ones need watching.
      if (++served_ == 2) replies_.is_echo = reply == request;
    });
    is_reply_owed_ = false;
    route_.answered_at = now;
    backoff_.after_success();
    if (served_ > 1) thread_.surplus.note_replies(replies_, 1, tracker.launched_at(), now);
    note_surplus(count - 1);
  }

  void count_surplus() override {
    if (socket_ && served_ > 0 && !is_reply_owed_ && reuses_ports()) note_surplus(socket_.drop_input());
  }

  /// Also in the warm-up and after the end, since an earlier one may have been taken for a reply.
  void note_surplus(std::size_t count) {
    if (count == 0 || !reuses_ports()) return;
    thread_.ledger.counted().totals.surplus_datagrams += count;
    // More may be on their way.
    close();
  }

  [[nodiscard]] bool reuses_ports() const { return thread_.options.requests_per_connection > 1; }

  io::datagram_socket socket_;
  source_ports* ports_ = nullptr;
  /// Zero while it holds none.
  std::uint16_t port_ = 0;
  bool is_reply_owed_ = false;
  std::uint64_t served_ = 0;
  connection_mark mark_;
  surplus_watch::reply_history replies_;
  /// Only for a request that lies in several pieces.
  std::string joined_request_;
};

}  // namespace

std::unique_ptr<channel> make_datagram_channel(context& thread, route& to) {
  return std::make_unique<datagram_channel>(thread, to);
}

}  // namespace cowrk::client
