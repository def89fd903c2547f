#pragma once

#include "wire/held_input.hpp"
#include "wire/http2/frame_reader.hpp"
#include "wire/http2/hpack_decoder.hpp"
#include "wire/http2/hpack_encoder.hpp"
#include "wire/stream_session.hpp"

namespace cowrk::wire {

/// The client side of an HTTP/2 connection. It turns bytes into events and requests into bytes.
/// session.cpp has what it sends, session_responses.cpp the responses, and session_control.cpp all else that
/// a server says.
class h2_session final : public stream_session {
 public:
  h2_session(stream_listener& listener, bool secure);

  void submit(request_stream& stream, const request_batch& batch, const request& what) override;
  void cancel(request_stream& stream) override;
  [[nodiscard]] std::size_t room() const noexcept override {
    return stream_limit_ - std::min(stream_limit_, open_streams());
  }
  [[nodiscard]] bool has_sent(const request_stream& stream) const noexcept override {
    return stream.id <= last_sent_id_;
  }
  [[nodiscard]] bool ends_in_this_input(const request_stream& stream) const noexcept override;
  /// Tells the server that no more requests will come.
  void say_goodbye() { give_up(h2::code::no_error); }

  /// An error ends the connection.
  error receive(std::string_view input);
  /// Appends the frames that are ready, up to a bounded amount. An error ends the connection.
  error produce(std::string& output);
  [[nodiscard]] bool has_output() const noexcept {
    return !control_.empty() || (!has_given_up_ && (may_send_head() || may_send_data()));
  }

  /// Whether the server's settings have come.
  [[nodiscard]] bool established() const noexcept { return established_; }
  [[nodiscard]] std::size_t stream_limit() const noexcept { return stream_limit_; }

 private:
  /// Responses are counted as they come, so there is no reason to make the server wait.
  static constexpr std::uint32_t receive_window = 1U << 30U;

  /// The field block that is arriving. Blocks never interleave, so the streams share this.
  struct field_block {
    bool ends_stream = false;
    bool has_status = false;
    /// The status must be the first field of a head, and trailers have none.
    bool is_past_status = false;
  };

  [[nodiscard]] bool is_over() const noexcept {
    return has_given_up_ || (last_allowed_id_ != UINT32_MAX && open_streams() == 0);
  }
  [[nodiscard]] bool may_send_head() const noexcept {
    return unsent_ > 0 && open_streams() - unsent_ < stream_limit_;
  }
  [[nodiscard]] bool may_send_data() const noexcept { return uploads_.linked() && send_window_ > 0; }
  void send_head(request_stream& stream, std::string& output);
  [[nodiscard]] std::string_view block_for(const request_stream& stream);
  void send_data(request_stream& stream, std::string& output);
  void offer_upload(request_stream& stream);
  void unlist(request_stream& stream);
  void finish(request_stream& stream);
  /// Ends a stream that the server has got wrong, or whose sink has had enough.
  void reset(request_stream& stream, h2::code reason);
  /// Says GOAWAY, and then reads and sends no more.
  void give_up(h2::code reason);

  [[nodiscard]] bool is_idle(std::uint32_t id) const noexcept { return id % 2 == 0 || id > last_sent_id_; }
  request_stream* receiver_of(std::uint32_t id);
  std::string_view read_unusual(std::string_view input, error& failure);
  void read_response(const h2::frame_piece& piece);
  void read_fields(request_stream* stream, const h2::frame_piece& piece);
  bool read_field(request_stream& stream, const hpack::field& field);
  bool note_length(request_stream& stream, std::string_view value, bool& is_shown) const;
  void end_fields(request_stream& stream);
  void read_data(request_stream* stream, const h2::frame_piece& piece);
  void refill_window(std::uint32_t id, std::uint32_t& used, std::uint32_t more);
  void end_response(request_stream& stream);

  error read_control(const h2::frame_head& head, std::string_view payload);
  error acknowledge(h2::frame_type type, std::string_view payload);
  error read_settings(std::string_view payload);
  h2::code apply_setting(h2::setting name, std::uint32_t value);
  void read_window_update(std::uint32_t id, std::uint32_t increment);
  void widen_window(request_stream& stream, std::int64_t by);
  void read_goaway(std::uint32_t last_id, h2::code reason);
  void close_by_server(request_stream& stream, h2::code reason);

  std::size_t stream_limit_ = 0;
  std::int64_t next_id_ = 1;
  /// The highest stream whose request has been put into the output.
  std::uint32_t last_sent_id_ = 0;
  /// The highest stream that the server may still answer.
  std::uint32_t last_allowed_id_ = UINT32_MAX;
  /// The requests that have yet to be put there are the last of the list.
  std::size_t unsent_ = 0;
  request_stream* first_unsent_ = nullptr;
  /// The streams that have more to send and may, in turn.
  list_link uploads_;
  std::int64_t send_window_ = h2::first_window;
  std::int64_t first_stream_window_ = h2::first_window;
  std::uint32_t used_window_ = 0;
  /// Frames that go before any request, and how many of them answer a ping or settings.
  std::string control_;
  std::size_t queued_acks_ = 0;
  bool established_ = false;
  bool awaits_settings_ack_ = true;
  bool has_given_up_ = false;

  h2::frame_reader frames_;
  /// The whole frames that follow the one being read, if that is known.
  std::string_view ahead_;
  field_block block_;
  /// The start of a field whose end has not come.
  held_input partial_field_;
  /// The text of the head that is arriving for a sink.
  std::string head_;
  /// The HTTP/1.1 head that the encoder's last block stands for.
  std::string last_head_;
  hpack::decoder decoder_;
  hpack::encoder encoder_;
};

}  // namespace cowrk::wire
