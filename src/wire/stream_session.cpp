#include "wire/stream_session.hpp"

#include <fmt/format.h>

#include "wire/request_text.hpp"

namespace cowrk::wire {

void stream_session::begin_stream(request_stream& stream, const request_batch& batch, const request& what) {
  stream.unsent_body = batch.payload(what);
  stream.unsent_piece = stream.unsent_body.next();
  if (what.payload_is_chunked) {
    stream.decoded_body = std::make_unique<std::string>(decode_chunks(stream.unsent_piece));
    stream.unsent_piece = *stream.decoded_body;
  }
  stream.status = 0;
  stream.idempotent = what.idempotent;
  stream.is_head = what.is_head;
  stream.body_size = 0;
  stream.padded_length.reset();
  stream.answered = stream.refused = stream.has_head = stream.shows_head = stream.delivers_body = false;
  stream.sink_wants_head = stream.is_watched = false;
  stream.problem = {};
}

void stream_session::add_stream(request_stream& stream, std::int64_t id) {
  stream.id = id;
  streams_.push_back(stream);
  by_id_.add(stream);
}

void stream_session::forget(request_stream& stream) {
  stream.unlink();
  stream.h2.unlink();
  by_id_.remove(stream);
}

void stream_session::close(request_stream& stream) {
  forget(stream);
  listener_.on_closed(stream);
}

void stream_session::fail_all(error cause, bool ended_first) {
  accepts_streams_ = false;
  while (streams_.linked()) {
    auto& stream = *static_cast<request_stream*>(streams_.next());
    stream.refused = !has_sent(stream) || (ended_first && stream.idempotent);
    if (!stream.problem) stream.problem = connection_problem_ ? connection_problem_ : cause;
    close(stream);
  }
}

std::size_t stream_session::give_body(request_stream& stream, std::string& out, std::size_t room) {
  ++progress_;
  std::size_t size = 0;
  while (size < room && !stream.unsent_piece.empty()) {
    const std::string_view part = stream.unsent_piece.substr(0, room - size);
    out += part;
    stream.unsent_piece.remove_prefix(part.size());
    size += part.size();
    if (stream.unsent_piece.empty()) stream.unsent_piece = stream.unsent_body.next();
  }
  return size;
}

void stream_session::take_status(request_stream& stream, std::string& head, unsigned status) {
  if (stream.status == 0) listener_.on_first_byte(stream);
  stream.status = status;
  stream.sink_wants_head = stream.sink != nullptr && stream.sink->wants_head(status);
  stream.shows_head = stream.sink_wants_head || stream.is_watched;
  if (stream.shows_head)
    head.assign(version_).append(" ").append(fmt::format_int(status).c_str()).append("\r\n");
}

void stream_session::take_field(request_stream& stream, std::string& head, std::string_view name,
                                std::string_view value) {
  if (const std::string_view bare = trim(value); bare.size() != value.size()) [[unlikely]] {
    value = bare;
    if (name == "content-length" && !stream.has_head && stream.status / 100 != 1)
      stream.padded_length = parse_number<std::uint64_t>(value).value_or(UINT64_MAX);
  }
  stream.grpc.on_field(name, value);
  if (!stream.shows_head || stream.problem) return;
  if (!stream.has_head) {
    const std::size_t before = head.size();
    if (head.append(name).append(": ").append(value).append("\r\n").size() <= max_head_size) return;
    head.resize(before);
    if (stream.sink_wants_head) stream.problem = head_too_large;
  } else if (stream.delivers_body) {
    stream.problem = stream.sink->on_trailer(name, value);
  }
}

void stream_session::take_end_of_fields(request_stream& stream, const std::string& head) {
  if (stream.problem) return;
  ++progress_;
  if (stream.has_head || stream.status / 100 == 1) return;
  stream.has_head = true;
  if (stream.sink_wants_head) {
    stream.delivers_body = stream.sink->on_head(stream.status, head);
  } else if (stream.shows_head) {
    listener_.on_watched_head(stream, head);
  }
}

void stream_session::take_data(request_stream& stream, std::string_view bytes) {
  ++progress_;
  stream.body_size += bytes.size();
  if (!stream.problem) stream.problem = stream.grpc.on_data(bytes);
  if (stream.delivers_body && !stream.problem) stream.problem = stream.sink->on_data(bytes);
}

void stream_session::take_end(request_stream& stream) {
  if (stream.padded_length && stream.padded_length != stream.body_size && !stream.problem &&
      !stream.is_head && stream.status != 304)
    stream.problem = error("wrong_content_length");
  if (stream.problem) return;
  stream.answered = true;
  listener_.on_answered(stream);
}

}  // namespace cowrk::wire
