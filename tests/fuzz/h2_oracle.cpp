#include "fuzz/h2_oracle.hpp"

#include <array>

#include "core/errors.hpp"

namespace cowrk::test {
namespace {

constexpr std::int32_t receive_window = 1 << 30;

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

error h2_error(std::string_view event, std::uint32_t code) {
  return named_error(fmt::format("h2 {} {}", event, nghttp2_http2_strerror(code)));
}

error library_error(long code) {
  return named_error(fmt::format("h2 {}", nghttp2_strerror(static_cast<int>(code))));
}

/// nghttp2 copies what it is given, although its type does not say so.
std::uint8_t* as_bytes(std::string_view text) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
}

}  // namespace

struct h2_oracle::callbacks {
  static h2_oracle& self(void* context) { return *static_cast<h2_oracle*>(context); }
  static wire::request_stream* stream_of(void* context, std::int32_t id) {
    return self(context).find_stream(id);
  }

  static int refuse(nghttp2_session* session, const nghttp2_frame* frame) {
    nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_PROTOCOL_ERROR);
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  static int on_header(nghttp2_session* session, const nghttp2_frame* frame, const std::uint8_t* name_bytes,
                       std::size_t name_size, const std::uint8_t* value_bytes, std::size_t value_size,
                       std::uint8_t /*flags*/, void* context) {
    wire::request_stream* stream = stream_of(context, frame->hd.stream_id);
    if (stream == nullptr) return 0;
    if (stream->problem) return 0;
    const std::string_view name = as_text(name_bytes, name_size);
    const std::string_view value = as_text(value_bytes, value_size);
    if (name != ":status") {
      self(context).take_field(*stream, self(context).head_, name, value);
    } else if (value.front() == '0') {
      // Only later releases of the library refuse a status below 100.
      return refuse(session, frame);
    } else {
      self(context).take_status(*stream, self(context).head_, parse_number<unsigned>(value).value_or(0));
    }
    return stream->problem ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE : 0;
  }

  /// nghttp2 takes a value with white space around it for malformed. Real servers send those, as in gRPC's
  /// messages, and their own clients accept them.
  static int on_invalid_header(nghttp2_session* session, const nghttp2_frame* frame, const std::uint8_t* name,
                               std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                               std::uint8_t flags, void* context) {
    if (nghttp2_check_header_name(name, name_size) != 0 && nghttp2_check_header_value(value, value_size) != 0)
      return on_header(session, frame, name, name_size, value, value_size, flags, context);
    return refuse(session, frame);
  }

  static int on_data(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id,
                     const std::uint8_t* data, std::size_t size, void* context) {
    wire::request_stream* stream = stream_of(context, id);
    if (stream == nullptr || stream->problem) return 0;
    self(context).take_data(*stream, as_text(data, size));
    if (!stream->problem) return 0;
    return nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
  }

  static int on_frame(nghttp2_session* session, const nghttp2_frame* frame, void* context) {
    h2_oracle& owner = self(context);
    const std::uint8_t type = frame->hd.type;
    if (type == NGHTTP2_SETTINGS) {
      owner.stream_limit_ =
          nghttp2_session_get_remote_settings(session, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    } else if (type == NGHTTP2_GOAWAY) {
      on_goaway(owner, "goaway", frame->goaway.error_code);
    } else if (type == NGHTTP2_DATA || type == NGHTTP2_HEADERS) {
      wire::request_stream* stream = stream_of(context, frame->hd.stream_id);
      if (stream == nullptr) return 0;
      owner.take_end_of_fields(*stream, owner.head_);
      owner.head_.clear();
      if ((frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0) return 0;
      owner.take_end(*stream);
      if (stream->problem)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_CANCEL);
    }
    return 0;
  }

  static int on_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* context) {
    if (frame->hd.type == NGHTTP2_HEADERS) {
      self(context).last_sent_id_ = frame->hd.stream_id;
    } else if (frame->hd.type == NGHTTP2_GOAWAY) {
      on_goaway(self(context), "connection", frame->goaway.error_code);
    } else if (frame->hd.type == NGHTTP2_RST_STREAM) {
      // nghttp2 resets a stream whose response breaks the protocol.
      wire::request_stream* stream = stream_of(context, frame->hd.stream_id);
      if (stream != nullptr && !stream->problem)
        stream->problem = h2_error("stream", frame->rst_stream.error_code);
    }
    return 0;
  }

  static int on_not_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, int code, void* context) {
    wire::request_stream* stream =
        frame->hd.type == NGHTTP2_HEADERS ? stream_of(context, frame->hd.stream_id) : nullptr;
    if (stream != nullptr && code == NGHTTP2_ERR_FRAME_SIZE_ERROR)
      stream->problem = error("h2_request_head_too_large");
    return 0;
  }

  static void on_goaway(h2_oracle& owner, std::string_view event, std::uint32_t code) {
    owner.accepts_streams_ = false;
    if (code != NGHTTP2_NO_ERROR && !owner.connection_problem_)
      owner.connection_problem_ = h2_error(event, code);
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t code, void* context) {
    wire::request_stream* stream = stream_of(context, id);
    if (stream == nullptr) return 0;
    if (!stream->answered && !stream->problem) {
      stream->refused = code == NGHTTP2_REFUSED_STREAM && stream->status == 0;
      const error whole = self(context).connection_problem_;
      stream->problem = stream->refused && whole ? whole : h2_error("rst_stream", code);
    }
    self(context).close(*stream);
    return 0;
  }

  static ssize_t read_body(nghttp2_session* /*session*/, std::int32_t id, std::uint8_t* into,
                           std::size_t room, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                           void* context) {
    wire::request_stream* stream = stream_of(context, id);
    if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    std::string piece;
    const std::size_t size = self(context).give_body(*stream, piece, room);
    piece.copy(reinterpret_cast<char*>(into), size);
    if (stream->unsent_piece.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }
};

h2_oracle::h2_oracle(wire::stream_listener& listener, bool secure)
    : stream_session(listener, "HTTP/2", secure) {
  nghttp2_session_callbacks* events = nullptr;
  nghttp2_option* options = nullptr;
  if (nghttp2_session_callbacks_new(&events) != 0 || nghttp2_option_new(&options) != 0)
    throw std::bad_alloc();
  nghttp2_session_callbacks_set_on_header_callback(events, callbacks::on_header);
  nghttp2_session_callbacks_set_on_invalid_header_callback(events, callbacks::on_invalid_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(events, callbacks::on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(events, callbacks::on_frame);
  nghttp2_session_callbacks_set_on_frame_send_callback(events, callbacks::on_sent);
  nghttp2_session_callbacks_set_on_frame_not_send_callback(events, callbacks::on_not_sent);
  nghttp2_session_callbacks_set_on_stream_close_callback(events, callbacks::on_close);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_session* made = nullptr;
  const int status = nghttp2_session_client_new2(&made, events, this, options);
  session_.reset(made);
  nghttp2_option_del(options);
  nghttp2_session_callbacks_del(events);
  if (status != 0) throw std::bad_alloc();

  const std::array<nghttp2_settings_entry, 2> settings{
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, receive_window}}};
  nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, receive_window);
}

void h2_oracle::submit(wire::request_stream& stream, const wire::request_batch& batch,
                       const wire::request& what) {
  begin_stream(stream, batch, what);
  std::vector<nghttp2_nv> fields;
  for (const auto& [name, value] : fields_of(batch, what))
    fields.push_back({as_bytes(name), as_bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  const nghttp2_data_provider body{{}, callbacks::read_body};
  add_stream(stream, nghttp2_submit_request(session_.get(), nullptr, fields.data(), fields.size(),
                                            stream.unsent_piece.empty() ? nullptr : &body, nullptr));
}

void h2_oracle::cancel(wire::request_stream& stream) {
  nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, static_cast<std::int32_t>(stream.id),
                            NGHTTP2_CANCEL);
  forget(stream);
}

void h2_oracle::say_goodbye() {
  accepts_streams_ = false;
  nghttp2_session_terminate_session(session_.get(), NGHTTP2_NO_ERROR);
}

error h2_oracle::receive(std::string_view input) {
  const auto used = nghttp2_session_mem_recv(
      session_.get(), reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  return used < 0 ? library_error(used) : error{};
}

error h2_oracle::produce(std::string& output) {
  while (true) {
    const std::uint8_t* frame = nullptr;
    const auto size = nghttp2_session_mem_send(session_.get(), &frame);
    if (size < 0) return library_error(size);
    if (size == 0) break;
    output += as_text(frame, static_cast<std::size_t>(size));
  }
  const bool over = nghttp2_session_want_read(session_.get()) == 0 && !has_output();
  return over ? errors::connection_closed : error{};
}

}  // namespace cowrk::test
