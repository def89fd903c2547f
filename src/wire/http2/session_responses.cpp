// How an HTTP/2 session reads responses, and what makes one malformed (RFC 9113, section 8).

#include "core/buffer_reuse.hpp"
#include "wire/http2/session.hpp"

namespace cowrk::wire {
namespace {

/// Real servers send white space around a value, as in gRPC's messages, and their own clients accept it.
bool is_padded(std::string_view value) { return trim(value).size() != value.size(); }

constexpr std::uint64_t no_number = UINT64_MAX;

/// Up to INT64_MAX. For a few digits, this loop is several times as fast as the library's.
inline std::uint64_t number_in(std::string_view digits) {
  std::uint64_t number = 0;
  for (const char digit : digits) {
    if (!is_digit(digit) || number > INT64_MAX / 10) return no_number;
    number = number * 10 + static_cast<unsigned>(digit - '0');
  }
  return digits.empty() || number > INT64_MAX ? no_number : number;
}

bool has_stated_length(const request_stream& stream) {
  return stream.h2.length == h2_stream::no_length || stream.h2.length == stream.body_size;
}

/// The answer to CONNECT is followed by a tunnel, and not by a body.
bool asks_for_tunnel(const request_stream& stream) {
  return !stream.idempotent && stream.h2.batch->method(*stream.h2.what) == "CONNECT";
}

}  // namespace

error h2_session::receive(std::string_view input) {
  error failure;
  while (!input.empty() && !is_over() && !failure) {
    if (h2::frame_piece piece; frames_.take_usual(input, piece)) {
      ahead_ = input;
      read_response(piece);
    } else {
      ahead_ = {};
      input = read_unusual(input, failure);
    }
  }
  return failure;
}

bool h2_session::ends_in_this_input(const request_stream& stream) const noexcept {
  constexpr int most_frames = 128;
  if (block_.ends_stream && !ahead_.empty()) return true;
  std::string_view rest = ahead_;
  for (int frames = 0; frames < most_frames && rest.size() >= h2::frame_head_size; ++frames) {
    const h2::frame_head head = h2::load_frame_head(rest);
    if (head.size > rest.size() - h2::frame_head_size) break;
    if (head.stream == stream.id && head.type == h2::frame_type::data && head.has(h2::flag::end_stream))
      return true;
    if (head.stream == stream.id && head.type == h2::frame_type::headers && head.has(h2::flag::end_headers))
      return head.has(h2::flag::end_stream);
    rest.remove_prefix(h2::frame_head_size + head.size);
  }
  return false;
}

/// Gives what is left of the input.
std::string_view h2_session::read_unusual(std::string_view input, error& failure) {
  using outcome = h2::frame_reader::outcome;
  h2::frame_piece piece;
  const outcome found = frames_.next(input, piece);
  if (found == outcome::endless_block)
    failure = error("h2_too_many_continuation_frames_following_a_header_frame");
  if (found == outcome::broken) give_up(frames_.fault());
  if (found != outcome::piece) return input;
  if (h2::is_of_response(piece.head.type)) {
    read_response(piece);
  } else {
    failure = read_control(piece.head, piece.bytes);
  }
  return input;
}

void h2_session::read_response(const h2::frame_piece& piece) {
  request_stream* const stream = receiver_of(piece.head.stream);
  if (has_given_up_) return;
  if (piece.head.type == h2::frame_type::data) {
    read_data(stream, piece);
  } else {
    read_fields(stream, piece);
  }
}

/// The stream that a frame of a response is for. Null if the frame is to be ignored, or ends the connection.
inline request_stream* h2_session::receiver_of(std::uint32_t id) {
  if (is_idle(id)) [[unlikely]] {
    give_up(h2::code::protocol_error);
    return nullptr;
  }
  request_stream* const stream = find_stream(id);
  if (stream == nullptr || !stream->answered) return stream;
  give_up(h2::code::stream_closed);
  return nullptr;
}

void h2_session::read_fields(request_stream* stream, const h2::frame_piece& piece) {
  using outcome = hpack::decoder::outcome;
  const h2::frame_head& head = piece.head;
  if (piece.is_first && head.type == h2::frame_type::headers) {
    block_ = {.ends_stream = head.has(h2::flag::end_stream),
              .is_past_status = stream != nullptr && stream->has_head};
    if (stream != nullptr) stream->h2.has_fields = true;
  }

  // The block of a stream that has ended is read too, since it changes the table.
  std::string_view input = partial_field_.followed_by(piece.bytes);
  hpack::field field;
  outcome found = outcome::done;
  bool is_read = stream != nullptr;
  while ((found = decoder_.next(input, is_read && stream->shows_head, field)) == outcome::done)
    is_read = is_read && read_field(*stream, field);
  const bool is_end = piece.is_last && head.has(h2::flag::end_headers);
  if (found == outcome::broken || (is_end && !input.empty())) {
    give_up(h2::code::compression_error);
    return;
  }
  partial_field_.keep(input);
  if (is_end) decoder_.end_block();
  if (stream == nullptr) return;
  if (!is_read) {
    reset(*stream, stream->problem ? h2::code::cancel : h2::code::protocol_error);
  } else if (is_end) {
    end_fields(*stream);
  }
}

/// Returns false if the field is malformed, or the sink has refused it.
[[gnu::always_inline]] inline bool h2_session::read_field(request_stream& stream, const hpack::field& field) {
  const bool was_past_status = std::exchange(block_.is_past_status, true);
  if (field.kind == field_kind::plain && !field.has_control && !stream.shows_head) return true;

  bool is_shown = true;
  bool is_valid = !field.has_control;
  switch (field.kind) {
    case field_kind::plain:
    case field_kind::content_type:
    case field_kind::grpc_status:
    case field_kind::grpc_message: break;
    case field_kind::status: {
      const std::uint64_t status = number_in(field.value);
      is_valid =
          !was_past_status && field.value.size() == 3 && status >= 100 && status <= 999 && status != 101;
      if (!is_valid) break;
      block_.has_status = true;
      take_status(stream, head_, static_cast<unsigned>(status));
      return true;
    }
    case field_kind::content_length:
      if (is_padded(field.value)) break;
      is_valid = is_valid && note_length(stream, field.value, is_shown);
      if (!stream.shows_head && is_valid) return true;
      break;
    case field_kind::te:
      is_valid = is_valid && (is_padded(field.value) || equals_ignoring_case(field.value, "trailers"));
      break;
    case field_kind::of_connection: is_valid = is_valid && is_padded(field.value); break;
    case field_kind::malformed: is_valid = false;
  }
  if (is_valid && is_shown) take_field(stream, head_, field.name, field.value);
  return is_valid && !stream.problem;
}

/// Returns false if no response may have that Content-Length here. One that means nothing is not shown.
inline bool h2_session::note_length(request_stream& stream, std::string_view value, bool& is_shown) const {
  const unsigned status = block_.has_status || stream.has_head ? stream.status : 0;
  const bool is_tunnel = status / 100 == 2 && status != 204 && asks_for_tunnel(stream);
  is_shown = status != 204 && !is_tunnel;
  if (is_tunnel) return true;
  const std::uint64_t length = number_in(value);
  if (length == no_number || stream.h2.length != h2_stream::no_length || status / 100 == 1) return false;
  stream.h2.length = length;
  return status != 204 || value == "0";
}

void h2_session::end_fields(request_stream& stream) {
  const bool is_final = stream.status / 100 != 1;
  const bool is_valid =
      stream.has_head ? block_.ends_stream : block_.has_status && (is_final || !block_.ends_stream);
  if (is_valid && is_final && !stream.has_head) {
    if (stream.is_head || stream.status == 204 || stream.status == 304) {
      stream.h2.length = 0;
    } else if (asks_for_tunnel(stream)) {
      stream.h2.length = h2_stream::no_length;
    }
  }
  if (!is_valid || (block_.ends_stream && !has_stated_length(stream))) {
    reset(stream, h2::code::protocol_error);
    return;
  }
  take_end_of_fields(stream, head_);
  if (stream.shows_head) clear_for_reuse(head_);
  if (block_.ends_stream) end_response(stream);
}

inline void h2_session::read_data(request_stream* stream, const h2::frame_piece& piece) {
  if (stream != nullptr && !stream->h2.has_fields) {
    give_up(h2::code::protocol_error);
    return;
  }
  const h2::frame_head& head = piece.head;
  const bool ends_stream = head.has(h2::flag::end_stream);
  if (piece.is_first) refill_window(0, used_window_, head.size);
  if (stream == nullptr) return;
  note_progress();
  if (piece.is_first && !ends_stream) refill_window(head.stream, stream->h2.used_window, head.size);

  if (!piece.bytes.empty()) {
    if (!stream->has_head || stream->body_size + piece.bytes.size() > stream->h2.length) {
      reset(*stream, h2::code::protocol_error);
      return;
    }
    take_data(*stream, piece.bytes);
  }
  if (stream->problem) {
    reset(*stream, h2::code::cancel);
  } else if (piece.is_last && ends_stream) {
    if (stream->has_head && has_stated_length(*stream)) {
      end_response(*stream);
    } else {
      reset(*stream, h2::code::protocol_error);
    }
  }
}

inline void h2_session::refill_window(std::uint32_t id, std::uint32_t& used, std::uint32_t more) {
  used += more;
  if (used >= receive_window / 2) [[unlikely]]
    h2::append_frame(control_, h2::frame_type::window_update, id, std::exchange(used, 0));
}

/// An answered stream stays open until its request has been sent whole, or the server resets it.
void h2_session::end_response(request_stream& stream) {
  take_end(stream);
  if (stream.unsent_piece.empty()) {
    finish(stream);
  } else if (stream.problem) {
    reset(stream, h2::code::cancel);
  }
}

}  // namespace cowrk::wire
