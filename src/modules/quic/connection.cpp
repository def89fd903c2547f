// A QUIC connection on ngtcp2, and the module's entry point.

#include <gnutls/crypto.h>
#include <netinet/in.h>

#include "modules/quic/error_names.hpp"
#include "modules/quic/http3_streams.hpp"
#include "modules/quic/versions.hpp"
#include "wire/http3/quic_losses.hpp"

namespace cowrk::quic {
namespace {

/// It fills a 1,500-byte frame over IPv6.
constexpr std::size_t largest_packet = 1452;
constexpr std::size_t batch_packets = 44;
constexpr std::uint64_t crypto_errors = 0x100;

/// ngtcp2 passes no context to the functions that encrypt and decrypt.
thread_local wire::quic_loss_counter* running_losses = nullptr;

ngtcp2_tstamp stamp_of(time_point time) {
  return static_cast<ngtcp2_tstamp>(time.time_since_epoch().count());
}

std::string_view view_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

void fill_randomly(std::uint8_t* into, std::size_t size) { gnutls_rnd(GNUTLS_RND_RANDOM, into, size); }

ngtcp2_cid random_id(std::size_t size) {
  ngtcp2_cid id{size, {}};
  fill_randomly(id.data, size);
  return id;
}

/// The socket is connected and never moves, so ngtcp2 need not know the real addresses.
const ngtcp2_path* only_path() {
  static sockaddr_in anywhere{AF_INET};
  static const ngtcp2_addr end{reinterpret_cast<sockaddr*>(&anywhere), sizeof anywhere};
  static const ngtcp2_path path{end, end, nullptr};
  return &path;
}

struct client final : wire::quic_client {
  explicit client(const wire::quic_settings& settings)
      : tls(settings),
        memory{nullptr, settings.memory.allocate, settings.memory.release, settings.memory.allocate_zeroed,
               settings.memory.resize} {}

  std::unique_ptr<wire::quic_connection> connect(wire::quic_listener& listener, const wire::quic_peer& peer,
                                                 wire::quic_resumption& past, time_point now) override;

  tls_configuration tls;
  ngtcp2_mem memory;
  std::array<std::uint8_t, batch_packets * largest_packet> output{};
};

class connection final : public wire::quic_connection {
 public:
  connection(client& shared, wire::quic_listener& listener, const wire::quic_peer& peer,
             wire::quic_resumption& past, time_point now)
      : shared_(shared), listener_(listener), tls_(shared.tls, peer, past) {
    ngtcp2_settings settings{};
    ngtcp2_settings_default(&settings);
    settings.initial_ts = stamp_of(now);
    // As browsers assume. The RFC's 333 ms would make one lost packet cost a second.
    settings.initial_rtt = 100 * NGTCP2_MILLISECONDS;
    settings.handshake_timeout = UINT64_MAX;
    settings.max_tx_udp_payload_size = largest_packet;
    ngtcp2_transport_params limits{};
    ngtcp2_transport_params_default(&limits);
    limits.initial_max_streams_uni = 100;
    limits.initial_max_stream_data_uni = 1U << 20U;
    limits.initial_max_stream_data_bidi_local = 16U << 20U;
    limits.initial_max_data = 64U << 20U;
    const ngtcp2_cid theirs = random_id(16);
    const ngtcp2_cid ours = random_id(8);
    const ngtcp2_callbacks events = callbacks();
    ngtcp2_conn* made = nullptr;
    check_allocation(ngtcp2_conn_client_new(&made, &theirs, &ours, only_path(), NGTCP2_PROTO_VER_V1, &events,
                                            &settings, &limits, &shared.memory, this));
    quic_.reset(made);
    tls_.attach_to(made);
    status.sent_early_data = tls_.offers_early_data();
    if (status.sent_early_data) start_http();
  }

  std::int64_t submit(std::span<const wire::field_view> fields, bool has_body) override {
    std::int64_t stream = -1;
    if (!has_ended()) check(ngtcp2_conn_open_bidi_stream(quic_.get(), &stream, nullptr));
    if (!has_ended()) check_http(http_->submit(stream, fields, has_body));
    return has_ended() ? -1 : stream;
  }

  void cancel(std::int64_t stream) override {
    if (has_ended()) return;
    nghttp3_conn_shutdown_stream_write(http_->get(), stream);
    check_http(nghttp3_conn_shutdown_stream_read(http_->get(), stream));
    reset_stream(quic_.get(), stream, NGHTTP3_H3_REQUEST_CANCELLED);
  }

  [[nodiscard]] std::size_t streams_left() const override {
    return ngtcp2_conn_get_streams_bidi_left(quic_.get());
  }

  void receive(std::string_view datagram, time_point now) override {
    if (has_ended() || datagram.empty()) return;
    running_losses = &losses_;
    const ngtcp2_pkt_info about{};
    check(ngtcp2_conn_read_pkt(quic_.get(), only_path(), &about,
                               reinterpret_cast<const std::uint8_t*>(datagram.data()), datagram.size(),
                               stamp_of(now)));
  }

  /// It does not pace, since that would add a wait of our own to the latency.
  wire::quic_datagrams produce(time_point now) override {
    running_losses = &losses_;
    if (!has_ended() && next_timer() <= now) check(ngtcp2_conn_handle_expiry(quic_.get(), stamp_of(now)));
    std::uint8_t* const start = shared_.output.data();
    const std::size_t size = write_packet(start, largest_packet, now);
    std::size_t total = size;
    // One that probes for a larger MTU goes alone.
    const std::size_t usual = ngtcp2_conn_get_path_max_tx_udp_payload_size(quic_.get());
    if (status.is_established && size > usual) losses_.excuse_last();
    for (bool goes_on = status.is_established && size <= usual && size + 64 > usual;
         goes_on && total + size <= shared_.output.size();) {
      const std::size_t next = write_packet(start + total, size, now);
      total += next;
      goes_on = next == size;
    }
    return {view_of(start, total), size};
  }

  [[nodiscard]] time_point next_timer() const override {
    const ngtcp2_tstamp due = ngtcp2_conn_get_expiry(quic_.get());
    return due >= INT64_MAX ? never : time_point(duration(due));
  }

  void keep_alive(bool is_wanted) override {
    const auto period = static_cast<ngtcp2_duration>(status.idle_timeout.count() / 3);
    ngtcp2_conn_set_keep_alive_timeout(quic_.get(), is_wanted && period > 0 ? period : no_keep_alive);
  }

  std::string_view close(time_point now) override {
    if (std::exchange(is_closed_, true)) return {};
    running_losses = &losses_;
    const ngtcp2_ssize size = ngtcp2_conn_write_connection_close(
        quic_.get(), nullptr, nullptr, shared_.output.data(), largest_packet, &farewell_, stamp_of(now));
    return view_of(shared_.output.data(), static_cast<std::size_t>(std::max<ngtcp2_ssize>(size, 0)));
  }

  [[nodiscard]] duration smoothed_round_trip() const override {
    connection_figures figures{};
    read_figures(quic_.get(), figures);
    return duration(figures.smoothed_rtt);
  }
  std::uint64_t take_lost_packets() override { return losses_.take_count(); }

 private:
  static connection& self(void* context) { return *static_cast<connection*>(context); }
  static ngtcp2_callbacks callbacks();
  static void add_crypto_callbacks(ngtcp2_callbacks& events);

  [[nodiscard]] bool has_ended() const { return !status.problem.empty(); }

  /// Returns what a callback of ngtcp2's should.
  int check_http(int failure) {
    if (failure == 0) return 0;
    status.problem = library_problem("h3", nghttp3_strerror(failure));
    farewell_.error_code = nghttp3_err_infer_quic_app_error_code(failure);
    return NGTCP2_ERR_CALLBACK_FAILURE;
  }

  void check(int failure) {
    if (failure == 0 || has_ended()) return;
    is_closed_ = failure == NGTCP2_ERR_DRAINING || failure == NGTCP2_ERR_IDLE_CLOSE;
    farewell_ = {closed_by_transport, ngtcp2_err_infer_quic_transport_error_code(failure)};
    if (failure == NGTCP2_ERR_DRAINING) {
      status.problem = reason_of_server();
    } else if (failure == NGTCP2_ERR_IDLE_CLOSE) {
      status.problem = "quic idle timeout";
    } else if (failure == NGTCP2_ERR_CRYPTO) {
      status.certificate_problem = tls_.certificate_problem();
      status.problem = status.certificate_problem.empty()
                           ? alert_problem(ngtcp2_conn_get_tls_alert(quic_.get()))
                           : "tls " + status.certificate_problem;
      farewell_.error_code = crypto_errors + ngtcp2_conn_get_tls_alert(quic_.get());
    } else {
      status.problem = library_problem("quic", ngtcp2_strerror(failure));
    }
  }

  [[nodiscard]] std::string reason_of_server() const {
    if (was_reset_) return "quic stateless reset";
    const close_reason reason = close_reason_of(quic_.get());
    if (reason.type == closed_by_application)
      return fmt::format("h3 connection close {}", http3_error_name(reason.error_code));
    if (reason.error_code / crypto_errors == 1) return alert_problem(reason.error_code);
    return fmt::format("quic connection close {}", transport_error_name(reason.error_code));
  }

  int start_http() {
    http_ = std::make_unique<http3_streams>(quic_.get(), listener_, shared_.tls.settings.memory);
    const int failure = check_http(http_->start());
    status.is_ready = failure == 0;
    return failure;
  }

  int on_handshake_completed() {
    status.is_established = true;
    status.is_resumed = tls_.is_resumed();
    status.cipher = tls_.cipher();
    status.group = tls_.group();
    status.early_data_accepted = status.sent_early_data && tls_.has_accepted_early_data();
    const ngtcp2_duration idle = ngtcp2_conn_get_remote_transport_params(quic_.get())->max_idle_timeout;
    status.idle_timeout = duration(std::min<ngtcp2_duration>(idle, 86400 * NGTCP2_SECONDS));
    if (status.early_data_accepted) return 0;
    if (status.sent_early_data) {
      listener_.on_early_data_rejected();
      tls_.forget_ticket();
      status.last_sent_stream = -1;
      if (reject_early_data(quic_.get()) != 0) return NGTCP2_ERR_CALLBACK_FAILURE;
    }
    return start_http();
  }

  /// Returns its size, or zero if nothing may be sent now.
  std::size_t write_packet(std::uint8_t* into, std::size_t room, time_point now) {
    while (!has_ended()) {
      http3_streams::output data;
      if (http_ && check_http(http_->next_output(data)) != 0) break;
      ngtcp2_ssize taken = -1;
      const ngtcp2_ssize size = ngtcp2_conn_writev_stream(
          quic_.get(), nullptr, nullptr, into, room, &taken,
          NGTCP2_WRITE_STREAM_FLAG_MORE | (data.is_last != 0 ? NGTCP2_WRITE_STREAM_FLAG_FIN : 0), data.stream,
          reinterpret_cast<const ngtcp2_vec*>(data.pieces.data()), data.count, stamp_of(now));
      if (taken >= 0) {
        if (data.stream % 4 == 0) status.last_sent_stream = std::max(status.last_sent_stream, data.stream);
        check_http(nghttp3_conn_add_write_offset(http_->get(), data.stream, static_cast<std::size_t>(taken)));
      }
      if (size >= 0) return static_cast<std::size_t>(size);
      if (size == NGTCP2_ERR_STREAM_DATA_BLOCKED) {
        nghttp3_conn_block_stream(http_->get(), data.stream);
      } else if (size == NGTCP2_ERR_STREAM_SHUT_WR) {
        nghttp3_conn_shutdown_stream_write(http_->get(), data.stream);
      } else if (size != NGTCP2_ERR_WRITE_MORE) {
        check(static_cast<int>(size));
      }
    }
    return 0;
  }

  client& shared_;
  wire::quic_listener& listener_;
  tls_session tls_;
  /// Null until streams may be opened.
  std::unique_ptr<http3_streams> http_;
  owned<ngtcp2_conn*> quic_{nullptr, ngtcp2_conn_del};
  wire::quic_loss_counter losses_;
  close_reason farewell_{closed_by_application, NGHTTP3_H3_NO_ERROR};
  bool is_closed_ = false;
  bool was_reset_ = false;
};

void connection::add_crypto_callbacks(ngtcp2_callbacks& events) {
  events.client_initial = ngtcp2_crypto_client_initial_cb;
  events.recv_crypto_data = ngtcp2_crypto_recv_crypto_data_cb;
  events.hp_mask = ngtcp2_crypto_hp_mask_cb;
  events.update_key = ngtcp2_crypto_update_key_cb;
  events.delete_crypto_aead_ctx = ngtcp2_crypto_delete_crypto_aead_ctx_cb;
  events.delete_crypto_cipher_ctx = ngtcp2_crypto_delete_crypto_cipher_ctx_cb;
  events.get_path_challenge_data = ngtcp2_crypto_get_path_challenge_data_cb;
  events.version_negotiation = ngtcp2_crypto_version_negotiation_cb;
  events.encrypt = [](auto into, auto aead, auto key, auto text, auto size, auto nonce, auto nonce_size,
                      auto header, auto header_size) {
    running_losses->on_send(view_of(header, header_size));
    return ngtcp2_crypto_encrypt_cb(into, aead, key, text, size, nonce, nonce_size, header, header_size);
  };
  events.decrypt = [](auto into, auto aead, auto key, auto text, auto size, auto nonce, auto nonce_size,
                      auto header, auto header_size) {
    const int failure =
        ngtcp2_crypto_decrypt_cb(into, aead, key, text, size, nonce, nonce_size, header, header_size);
    if (failure == 0)
      running_losses->on_receive(view_of(header, header_size), view_of(into, size - aead->max_overhead));
    return failure;
  };
  events.rand = [](auto into, auto size, auto /*source*/) { fill_randomly(into, size); };
  events.get_new_connection_id = [](auto /*quic*/, auto id, auto token, auto size, auto /*context*/) {
    *id = random_id(size);
    fill_randomly(token, NGTCP2_STATELESS_RESET_TOKENLEN);
    return 0;
  };
}

ngtcp2_callbacks connection::callbacks() {
  ngtcp2_callbacks events{};
  add_crypto_callbacks(events);
  events.handshake_completed = [](auto /*quic*/, auto context) {
    return self(context).on_handshake_completed();
  };
  events.recv_retry = [](auto quic, auto header, auto context) {
    self(context).status.was_asked_to_retry = true;
    return ngtcp2_crypto_recv_retry_cb(quic, header, context);
  };
  events.recv_stateless_reset = [](auto /*quic*/, auto /*packet*/, auto context) {
    self(context).was_reset_ = true;
    return 0;
  };
  // ngtcp2 reports nothing about a stream before the handshake has ended, and so before there is `http_`.
  events.recv_stream_data = [](auto /*quic*/, auto flags, auto stream, auto /*offset*/, auto data, auto size,
                               auto context, auto /*own*/) {
    const bool is_last = (flags & NGTCP2_STREAM_DATA_FLAG_FIN) != 0;
    const int failure = self(context).http_->receive(stream, {data, size}, is_last);
    if (failure != 0) self(context).status.faulty_stream = stream;
    return self(context).check_http(failure);
  };
  events.acked_stream_data_offset = [](auto /*quic*/, auto stream, auto /*offset*/, auto size, auto context,
                                       auto /*own*/) {
    return self(context).check_http(nghttp3_conn_add_ack_offset(self(context).http_->get(), stream, size));
  };
  events.extend_max_stream_data = [](auto /*quic*/, auto stream, auto /*limit*/, auto context, auto /*own*/) {
    connection& own = self(context);
    return own.http_ ? own.check_http(nghttp3_conn_unblock_stream(own.http_->get(), stream)) : 0;
  };
  events.stream_reset = [](auto /*quic*/, auto stream, auto /*size*/, auto code, auto context, auto /*own*/) {
    self(context).listener_.on_close(stream, http3_error_name(code), code == NGHTTP3_H3_REQUEST_REJECTED);
    return self(context).check_http(nghttp3_conn_shutdown_stream_read(self(context).http_->get(), stream));
  };
  events.stream_close = [](auto /*quic*/, auto flags, auto stream, auto code, auto context, auto /*own*/) {
    const bool has_code = (flags & NGTCP2_STREAM_CLOSE_FLAG_APP_ERROR_CODE_SET) != 0;
    return self(context).check_http(
        self(context).http_->on_close(stream, has_code ? code : NGHTTP3_H3_NO_ERROR));
  };
  return events;
}

std::unique_ptr<wire::quic_connection> client::connect(wire::quic_listener& listener,
                                                       const wire::quic_peer& peer,
                                                       wire::quic_resumption& past, time_point now) {
  return std::make_unique<connection>(*this, listener, peer, past, now);
}

}  // namespace

extern "C" wire::make_quic_client_function cowrk_make_quic_client;

wire::quic_client* cowrk_make_quic_client(const wire::quic_settings& settings) {
  return std::make_unique<client>(settings).release();
}

}  // namespace cowrk::quic
