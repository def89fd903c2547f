#pragma once

#include "wire/http3/quic_connection.hpp"
#include "wire/stream_session.hpp"

namespace cowrk::wire {

/// Loads the module. Throws a setup_error.
std::unique_ptr<quic_client> make_quic_client(quic_settings settings);

/// The client side of an HTTP/3 connection. It turns datagrams into events and requests into datagrams.
class h3_session final : public stream_session, private quic_listener {
 public:
  h3_session(stream_listener& listener, quic_client& client, const quic_peer& peer, quic_resumption& past,
             time_point now)
      : stream_session(listener, "HTTP/3", true), quic_(client.connect(*this, peer, past, now)) {}

  void submit(request_stream& stream, const request_batch& batch, const request& what) override;
  void cancel(request_stream& stream) override;
  [[nodiscard]] std::size_t room() const noexcept override { return quic_->streams_left(); }
  [[nodiscard]] bool has_sent(const request_stream& stream) const noexcept override {
    return stream.id <= quic_->status.last_sent_stream;
  }

  void receive(std::string_view datagram, time_point now);
  /// Fails the streams that are left.
  void end(error cause);
  /// Why the connection has ended, if it has.
  [[nodiscard]] error problem() const;
  [[nodiscard]] bool has_heard_goaway() const noexcept { return first_refused_ != INT64_MAX; }
  [[nodiscard]] quic_connection& quic() const noexcept { return *quic_; }

 private:
  void on_field(std::int64_t id, std::string& head, field_view field) override;
  void on_end_of_fields(std::int64_t id, const std::string& head) override;
  void on_data(std::int64_t id, std::string_view bytes) override;
  void on_end(std::int64_t id) override;
  void on_close(std::int64_t id, std::string_view code, bool was_rejected) override;
  void on_goaway(std::int64_t first_refused) override;
  void on_early_data_rejected() override;
  bool read_body(std::int64_t id, std::string& into) override;

  void drop_if_wrong(request_stream& stream);
  void refuse_from(std::int64_t first, error cause);

  /// Streams to reset once the connection is no longer calling us.
  std::vector<std::int64_t> dropped_;
  std::int64_t first_refused_ = INT64_MAX;
  std::unique_ptr<quic_connection> quic_;
};

}  // namespace cowrk::wire
