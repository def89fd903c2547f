#include "wire/h2_session.hpp"

#include <cowrk/task.hpp>

#include <nghttp2/nghttp2.h>

#include <array>
#include <cstring>
#include <vector>

#include "core/errors.hpp"
#include "core/frame_pool.hpp"
#include "wire/request_text.hpp"

namespace cowrk::wire {
namespace {

/// Responses are counted as they come, so there is no reason to make the server wait.
constexpr std::int32_t receive_window = 1 << 30;
constexpr std::size_t output_batch = 65536;

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

error h2_error(std::string_view event, std::uint32_t code) {
  return named_error(fmt::format("h2 {} {}", event, nghttp2_http2_strerror(code)));
}

error library_error(long code) {
  return named_error(fmt::format("h2 {}", nghttp2_strerror(static_cast<int>(code))));
}

bool is_connection_specific(std::string_view name, std::string_view value) {
  return name == "connection" || name == "keep-alive" || name == "proxy-connection" ||
         name == "transfer-encoding" || name == "upgrade" || (name == "te" && value != "trailers");
}

/// nghttp2 allocates several blocks for each stream. They come from the thread's free lists instead.
struct pooled_memory {
  static constexpr std::size_t prefix = alignof(std::max_align_t);

  static std::size_t& size_of(void* block) {
    return *reinterpret_cast<std::size_t*>(static_cast<char*>(block) - prefix);
  }

  static void* allocate(std::size_t size, void* /*context*/) {
    void* block = static_cast<char*>(allocate_pooled(size + prefix)) + prefix;
    size_of(block) = size;
    return block;
  }
  static void release(void* block, void* /*context*/) {
    if (block != nullptr) detail::free_frame(&size_of(block), size_of(block) + prefix);
  }
  static void* allocate_zeroed(std::size_t count, std::size_t size, void* context) {
    return std::memset(allocate(count * size, context), 0, count * size);
  }
  static void* resize(void* block, std::size_t size, void* context) {
    void* moved = allocate(size, context);
    if (block != nullptr) std::memcpy(moved, block, std::min(size, size_of(block)));
    release(block, context);
    return moved;
  }
};

}  // namespace

/// The header list for a request. Most runs send the same field lines again and again, so those are kept.
struct h2_session::translation {
  void update(const request_batch& batch, const request& what, bool secure) {
    if (batch.fields(what) != lines) translate(batch.fields(what));
    std::string_view authority = host;
    std::string_view path = batch.target(what);
    if (const std::size_t scheme_end = path.starts_with('/') ? 0 : path.find("://");
        scheme_end != 0 && scheme_end != std::string_view::npos) {
      path.remove_prefix(scheme_end + 3);
      authority = path.substr(0, path.find_first_of("/?"));
      path.remove_prefix(authority.size());
      if (!path.starts_with('/')) path = rooted_path.assign("/").append(path);
    }
    first = pseudo_fields;
    list[--first] = entry(":path", path);
    if (!authority.empty()) list[--first] = entry(":authority", authority);
    list[--first] = entry(":scheme", secure ? "https" : "http");
    list[--first] = entry(":method", batch.method(what));
  }

  void translate(std::string_view field_lines) {
    lines = field_lines;
    host = {};
    fields.clear();
    for_each_field_line(lines, [&](std::string_view name, std::string_view value) {
      std::string lowered = to_lower(name);
      if (lowered == "host") {
        host = value;
      } else if (!is_connection_specific(lowered, value)) {
        fields.emplace_back(std::move(lowered), value);
      }
    });
    list.resize(pseudo_fields);
    for (const auto& [name, value] : fields) list.push_back(entry(name, value));
  }

  /// nghttp2 copies what it is given, although its type does not say so.
  static nghttp2_nv entry(std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
  }

  static constexpr std::size_t pseudo_fields = 4;

  std::string lines;
  std::string_view host;
  std::string rooted_path;
  std::vector<std::pair<std::string, std::string_view>> fields;
  /// The request's fields are those from `first` on.
  std::vector<nghttp2_nv> list;
  std::size_t first = 0;
};

struct h2_session::callbacks {
  static h2_session& self(void* context) { return *static_cast<h2_session*>(context); }
  static h2_stream* stream_of(void* context, std::int32_t id) {
    const auto found = self(context).by_id_.find(id);
    return found != self(context).by_id_.end() ? found->second : nullptr;
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                       const std::uint8_t* name_bytes, std::size_t name_size, const std::uint8_t* value_bytes,
                       std::size_t value_size, std::uint8_t /*flags*/, void* context) {
    h2_stream* stream = stream_of(context, frame->hd.stream_id);
    if (stream == nullptr) return 0;
    const std::string_view name = as_text(name_bytes, name_size);
    const std::string_view value = as_text(value_bytes, value_size);
    std::string& head = self(context).head_;
    stream->grpc.on_field(name, value);
    if (name == ":status") {
      if (stream->status == 0) self(context).listener_.on_first_byte(*stream);
      stream->status = parse_number<unsigned>(value).value_or(0) % 1000;
      stream->shows_head = stream->sink != nullptr && stream->sink->wants_head(stream->status);
      if (stream->shows_head) head.assign("HTTP/2 ").append(value).append("\r\n");
    } else if (!stream->shows_head || stream->problem) {
      return 0;
    } else if (!stream->has_head) {
      if (head.append(name).append(": ").append(value).append("\r\n").size() > max_head_size)
        stream->problem = head_too_large;
    } else if (stream->delivers_body) {
      stream->problem = stream->sink->on_trailer(name, value);
    }
    return stream->problem ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE : 0;
  }

  static int on_data(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id,
                     const std::uint8_t* data, std::size_t size, void* context) {
    ++self(context).progress_;
    h2_stream* stream = stream_of(context, id);
    if (stream == nullptr || stream->problem) return 0;
    stream->problem = stream->grpc.on_data(as_text(data, size));
    if (stream->delivers_body && !stream->problem)
      stream->problem = stream->sink->on_data(as_text(data, size));
    if (!stream->problem) return 0;
    return nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
  }

  static int on_frame(nghttp2_session* session, const nghttp2_frame* frame, void* context) {
    h2_session& owner = self(context);
    const std::uint8_t type = frame->hd.type;
    if (type == NGHTTP2_SETTINGS) {
      owner.established_ = true;
      owner.stream_limit_ =
          nghttp2_session_get_remote_settings(session, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    } else if (type == NGHTTP2_GOAWAY) {
      on_goaway(owner, "goaway", frame->goaway.error_code);
    } else if (type == NGHTTP2_DATA || type == NGHTTP2_HEADERS) {
      h2_stream* stream = stream_of(context, frame->hd.stream_id);
      if (stream == nullptr || stream->problem) return 0;
      ++owner.progress_;
      if (!stream->has_head && stream->status / 100 != 1) {
        stream->has_head = true;
        stream->delivers_body = stream->shows_head && stream->sink->on_head(stream->status, owner.head_);
      }
      if ((frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0) return 0;
      stream->answered = true;
      owner.listener_.on_answered(*stream);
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
      h2_stream* stream = stream_of(context, frame->hd.stream_id);
      if (stream != nullptr && !stream->problem)
        stream->problem = h2_error("stream", frame->rst_stream.error_code);
    }
    return 0;
  }

  static int on_not_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, int code, void* context) {
    h2_stream* stream = frame->hd.type == NGHTTP2_HEADERS ? stream_of(context, frame->hd.stream_id) : nullptr;
    if (stream != nullptr && code == NGHTTP2_ERR_FRAME_SIZE_ERROR)
      stream->problem = error("h2_request_head_too_large");
    return 0;
  }

  static void on_goaway(h2_session& owner, std::string_view event, std::uint32_t code) {
    owner.accepts_streams_ = false;
    if (code != NGHTTP2_NO_ERROR && !owner.connection_problem_)
      owner.connection_problem_ = h2_error(event, code);
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t code, void* context) {
    h2_stream* stream = stream_of(context, id);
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
    ++self(context).progress_;
    h2_stream* stream = stream_of(context, id);
    if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    std::size_t size = 0;
    while (size < room && !stream->unsent_piece.empty()) {
      const std::size_t copied = stream->unsent_piece.copy(reinterpret_cast<char*>(into) + size, room - size);
      stream->unsent_piece.remove_prefix(copied);
      size += copied;
      if (stream->unsent_piece.empty()) stream->unsent_piece = stream->unsent_body.next();
    }
    if (stream->unsent_piece.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }
};

h2_session::h2_session(h2_listener& listener, bool secure)
    : listener_(listener), last_request_(std::make_unique<translation>()), secure_(secure) {
  nghttp2_session_callbacks* events = nullptr;
  nghttp2_option* options = nullptr;
  if (nghttp2_session_callbacks_new(&events) != 0 || nghttp2_option_new(&options) != 0)
    throw std::bad_alloc();
  nghttp2_session_callbacks_set_on_header_callback(events, callbacks::on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(events, callbacks::on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(events, callbacks::on_frame);
  nghttp2_session_callbacks_set_on_frame_send_callback(events, callbacks::on_sent);
  nghttp2_session_callbacks_set_on_frame_not_send_callback(events, callbacks::on_not_sent);
  nghttp2_session_callbacks_set_on_stream_close_callback(events, callbacks::on_close);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_mem memory{nullptr, pooled_memory::allocate, pooled_memory::release, pooled_memory::allocate_zeroed,
                     pooled_memory::resize};
  const int status = nghttp2_session_client_new3(&session_, events, this, options, &memory);
  nghttp2_option_del(options);
  nghttp2_session_callbacks_del(events);
  if (status != 0) throw std::bad_alloc();

  const std::array<nghttp2_settings_entry, 2> settings{
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, receive_window}}};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, receive_window);
}

h2_session::~h2_session() { nghttp2_session_del(session_); }

void h2_session::submit(h2_stream& stream, const request_batch& batch, const request& what) {
  translation& last = *last_request_;
  last.update(batch, what, secure_);
  stream.unsent_body = batch.payload(what);
  stream.unsent_piece = stream.unsent_body.next();
  if (what.payload_is_chunked) {
    stream.decoded_body = std::make_unique<std::string>(decode_chunks(stream.unsent_piece));
    stream.unsent_piece = *stream.decoded_body;
  }
  stream.status = 0;
  stream.idempotent = what.idempotent;
  stream.answered = stream.refused = stream.has_head = stream.shows_head = stream.delivers_body = false;
  stream.problem = {};
  streams_.push_back(stream);

  const nghttp2_data_provider body{{}, callbacks::read_body};
  stream.id = nghttp2_submit_request(session_, nullptr, &last.list[last.first], last.list.size() - last.first,
                                     stream.unsent_piece.empty() ? nullptr : &body, nullptr);
  by_id_.emplace(stream.id, &stream);
  // Stream numbers cannot be reused, so a very long run moves to a new connection.
  if (stream.id < 0 || stream.id > INT32_MAX - (1 << 20)) accepts_streams_ = false;
  if (stream.id >= 0) return;
  stream.problem = library_error(stream.id);
  close(stream);
}

void h2_session::close(h2_stream& stream) {
  stream.unlink();
  by_id_.erase(stream.id);
  listener_.on_closed(stream);
}

void h2_session::cancel(h2_stream& stream, bool resets) {
  if (resets) nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, stream.id, NGHTTP2_CANCEL);
  stream.unlink();
  by_id_.erase(stream.id);
}

void h2_session::say_goodbye() {
  accepts_streams_ = false;
  nghttp2_session_terminate_session(session_, NGHTTP2_NO_ERROR);
}

error h2_session::receive(std::string_view input) {
  const auto used =
      nghttp2_session_mem_recv(session_, reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  return used < 0 ? library_error(used) : error{};
}

error h2_session::produce(std::string& output) {
  while (output.size() < output_batch) {
    const std::uint8_t* frame = nullptr;
    const auto size = nghttp2_session_mem_send(session_, &frame);
    if (size < 0) return library_error(size);
    if (size == 0) break;
    output += as_text(frame, static_cast<std::size_t>(size));
  }
  const bool over = nghttp2_session_want_read(session_) == 0 && !has_output();
  return over ? errors::connection_closed : error{};
}

bool h2_session::has_output() const { return nghttp2_session_want_write(session_) != 0; }

void h2_session::fail_all(error cause, bool ended_first) {
  accepts_streams_ = false;
  while (streams_.linked()) {
    auto& stream = *static_cast<h2_stream*>(streams_.next());
    stream.refused = !has_sent(stream) || (ended_first && stream.idempotent);
    if (!stream.problem) stream.problem = connection_problem_ ? connection_problem_ : cause;
    close(stream);
  }
}

}  // namespace cowrk::wire
