#include "client/multiplexed_connection.hpp"
#include "client/quic_setup.hpp"
#include "client/trust.hpp"
#include "wire/http3/session.hpp"

namespace cowrk::client {
namespace {

using namespace std::chrono_literals;

constexpr duration round_trip_sample_period = 10ms;

/// A datagram that was too large is a probe of the path, and QUIC takes it for lost.
bool ends_connection(const io::io_awaitable& done) {
  const int number = done.error_number();
  return number != 0 && number != EMSGSIZE && number != ENOBUFS;
}

class http3_connection final : public multiplexed_connection {
 public:
  http3_connection(context& thread, route& to, wire::quic_resumption& past, std::function<void()> changed)
      : multiplexed_connection(thread, to, std::move(changed)), past_(past) {}
  ~http3_connection() override {
    if (live_) send_close();
  }

  task<error> connect() override {
    generation_ = route_.generation;
    started_ = thread_.loop.now();
    is_counted_ = thread_.past_warmup();
    const auto [remote, local] = next_endpoints(thread_, route_);
    result<io::datagram_socket> opened = co_await open_quic_socket(thread_.loop, remote, local);
    if (!opened) co_return opened.error();
    socket_ = std::move(*opened);
    session_ = std::make_unique<wire::h3_session>(static_cast<stream_listener&>(*this), thread_.quic(),
                                                  peer_at(remote), past_, thread_.loop.now());
    use(*session_);
    begin();
    is_ready_ = status().is_ready;
    has_counted_handshake_ = false;
    ending_ = {};
    thread_.loop.spawn(read_packets());
    writer_.start(write_packets());
    if (!is_ready_) co_await ready_.wait(thread_.loop);
    // QUIC has no connect apart from its handshake.
    if (!ending_) mark_ = thread_.connections.enter(remote, started_, started_, thread_.loop.now());
    if (ending_) count_for_address(thread_, remote, ending_);
    co_return ending_;
  }

  void abandon_connect() override { end(errors::cancelled); }
  [[nodiscard]] bool idle() const noexcept override { return !socket_; }

 private:
  [[nodiscard]] const wire::quic_status& status() const { return session_->quic().status; }

  [[nodiscard]] wire::quic_peer peer_at(const net::address& remote) const {
    const network_options& network = thread_.options.network;
    return {
        net::name_for_tls(network.tls.server_name.empty() ? route_.url.server.host : network.tls.server_name),
        network.tls.verifies(stays_on_loopback(network, route_.url, remote))};
  }

  task<> read_packets() {
    while (live_) {
      if (is_far_behind()) [[unlikely]] {
        co_await wait_for_decoding();
        continue;
      }
      io::datagram_recv_awaitable next = socket_.recv();
      const result<io::datagram_batch> batch = co_await next;
      if (!live_) break;
      if (ends_connection(next)) end(batch.error());
      if (batch) absorb(*batch);
    }
    co_await writer_.finish(thread_.loop.now());
    socket_.reset();
  }

  void absorb(const io::datagram_batch& batch) {
    heard_at_ = thread_.loop.now();
    metrics::run_result& totals = thread_.recorder_now().totals;
    const bool had_goaway = session_->has_heard_goaway();
    batch.for_each([&](std::string_view datagram, io::address_view /*from*/) {
      totals.bytes_read += datagram.size();
      session_->receive(datagram, heard_at_);
    });
    note_progress();
    totals.goaways += session_->has_heard_goaway() && !had_goaway ? 1 : 0;
    totals.lost_packets += session_->quic().take_lost_packets();
    if (status().is_established && !std::exchange(has_counted_handshake_, true)) {
      count_handshake();
      if (status().sent_early_data && !status().early_data_accepted) forget_submitted();
    }
    if (status().is_established && heard_at_ >= next_sample_) {
      totals.smoothed_round_trip.record(to_microseconds(session_->quic().smoothed_round_trip()));
      next_sample_ = heard_at_ + round_trip_sample_period;
    }
    if (const error problem = session_->problem()) {
      end(problem);
      return;
    }
    if (status().is_ready && !std::exchange(is_ready_, true)) ready_.notify_all();
    changed_();
    output_ready_.notify_one();
  }

  void count_handshake() {
    metrics::run_result& totals = thread_.ledger.recorder(is_counted_).totals;
    totals.handshake_time.record(to_microseconds(heard_at_ - started_));
    ++(status().is_resumed ? totals.resumed_handshakes : totals.full_handshakes);
    thread_.ledger.counted().totals.agreed_tls.add("TLSv1.3", status().cipher, status().group);
    totals.retries += status().was_asked_to_retry ? 1 : 0;
    if (status().sent_early_data)
      ++(status().early_data_accepted ? totals.zero_rtt_accepted : totals.zero_rtt_rejected);
  }

  /// When to give up the handshake, or an idle connection. The latter comes a little before the server's own
  /// timeout, since a request that crossed that would get no answer at all.
  [[nodiscard]] time_point give_up_at() const {
    if (!status().is_established) return started_ + thread_.options.timeout;
    const duration limit = status().idle_timeout;
    return has_streams() || limit == duration::zero() ? never : heard_at_ + limit - limit / 8;
  }

  task<> write_packets() {
    wire::quic_connection& quic = session_->quic();
    while (live_) {
      const time_point now = thread_.loop.now();
      if (now >= give_up_at()) end(status().is_established ? idle_timeout : error("connect_timeout"));
      if (is_ready_ && !takes_streams() && !has_streams()) end(errors::connection_closed);
      if (!live_) break;
      quic.keep_alive(has_streams());
      const wire::quic_datagrams next = quic.produce(now);
      if (const error problem = session_->problem()) {
        end(problem);
      } else if (next.bytes.empty()) {
        // Every user that one read woke runs before this resumes, so their requests share packets.
        co_await output_ready_.wait(thread_.loop, std::min(quic.next_timer(), give_up_at()));
        // An ACK waits for the requests that are about to start.
        if (const time_point together = next_send();
            together > thread_.loop.woke_at() && !thread_.ledger.paced())
          co_await output_ready_.wait(thread_.loop, together);
      } else {
        output_ = next.bytes;
        last_send_ = now;
        note_progress();
        thread_.recorder_now().totals.bytes_written += output_.size();
        for (std::string_view rest = output_; !rest.empty() && live_;) {
          io::datagram_send_awaitable sending = socket_.send(rest, next.size);
          const result<std::size_t> sent = co_await sending;
          if (ends_connection(sending)) end(sent.error());
          rest.remove_prefix(sent ? *sent : std::min(next.size, rest.size()));
        }
      }
    }
  }

  void send_close() {
    const std::string_view last = session_->quic().close(thread_.loop.now());
    if (!last.empty()) socket_.send_now(last);
  }

  void end(error cause) override {
    if (!std::exchange(live_, false)) return;
    ending_ = cause;
    if (!status().certificate_problem.empty())
      refuse_certificate(thread_, route_.url, status().certificate_problem);
    thread_.recorder_now().totals.idle_timeouts += cause == idle_timeout ? 1 : 0;
    send_close();
    // With a ticket, the next connection would seem open at once, and so would never wait for a dead server.
    if (!status().is_established && cause != errors::cancelled) past_ = {};
    session_->end(cause);
    socket_.cancel();
    ready_.notify_all();
    changed_();
  }

  static constexpr error idle_timeout{"quic_idle_timeout"};

  io::datagram_socket socket_;
  wire::quic_resumption& past_;
  std::unique_ptr<wire::h3_session> session_;
  std::string output_;
  io::condition ready_;
  error ending_;
  time_point started_;
  time_point next_sample_;
  bool is_counted_ = false;
  bool has_counted_handshake_ = false;
};

}  // namespace

std::unique_ptr<multiplexed_connection> make_http3_connection(context& thread, route& to,
                                                              wire::quic_resumption& past,
                                                              std::function<void()> changed) {
  return std::make_unique<http3_connection>(thread, to, past, std::move(changed));
}

}  // namespace cowrk::client
