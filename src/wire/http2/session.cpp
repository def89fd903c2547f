#include "wire/http2/session.hpp"

#include "core/errors.hpp"

namespace cowrk::wire {
namespace {

using h2::frame_type;

constexpr std::size_t output_batch = 65536;

/// By its size without compression, so that whether a request fits does not depend on those before it.
bool is_too_large(std::span<const field_view> fields) {
  std::size_t size = 17;
  for (const auto& [name, value] : fields) size += name.size() + value.size() + 12;
  return size > 65536;
}

std::uint32_t id_of(const request_stream& stream) { return static_cast<std::uint32_t>(stream.id); }

void append_reset(std::string& out, const request_stream& stream, h2::code reason) {
  h2::append_frame(out, frame_type::rst_stream, id_of(stream), static_cast<std::uint32_t>(reason));
}

}  // namespace

h2_session::h2_session(stream_listener& listener, bool secure)
    : stream_session(listener, "HTTP/2", secure), control_("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n") {
  std::string settings;
  for (const auto& [name, value] : {std::pair{h2::setting::enable_push, 0U},
                                    std::pair{h2::setting::initial_window_size, receive_window}}) {
    append_big_endian(settings, static_cast<unsigned>(name), 2);
    append_big_endian(settings, value, 4);
  }
  h2::append_frame(control_, frame_type::settings, 0, 0, settings);
  h2::append_frame(control_, frame_type::window_update, 0, receive_window - h2::first_window);
}

void h2_session::submit(request_stream& stream, const request_batch& batch, const request& what) {
  begin_stream(stream, batch, what);
  stream.h2.batch = &batch;
  stream.h2.what = &what;
  stream.h2.stream = &stream;
  stream.h2.length = h2_stream::no_length;
  stream.h2.used_window = 0;
  stream.h2.has_fields = false;
  add_stream(stream, next_id_);
  if (unsent_++ == 0) first_unsent_ = &stream;
  next_id_ += 2;
  // Stream numbers cannot be reused, so a very long run moves to a new connection.
  if (next_id_ > INT32_MAX - (1 << 20)) accepts_streams_ = false;
}

/// Takes it out of the requests that wait to be sent, if it is one.
void h2_session::unlist(request_stream& stream) {
  if (has_sent(stream)) return;
  if (--unsent_ > 0 && first_unsent_ == &stream) first_unsent_ = static_cast<request_stream*>(stream.next());
}

void h2_session::finish(request_stream& stream) {
  unlist(stream);
  close(stream);
}

void h2_session::cancel(request_stream& stream) {
  if (has_sent(stream) && !has_given_up_) append_reset(control_, stream, h2::code::cancel);
  unlist(stream);
  forget(stream);
}

void h2_session::reset(request_stream& stream, h2::code reason) {
  append_reset(control_, stream, reason);
  if (!stream.problem) stream.problem = h2::cause_of("stream", reason);
  finish(stream);
}

void h2_session::give_up(h2::code reason) {
  if (std::exchange(has_given_up_, true)) return;
  accepts_streams_ = false;
  if (reason != h2::code::no_error && !connection_problem_)
    connection_problem_ = h2::cause_of("connection", reason);
  // The first four bytes are the last stream that the server has opened: none.
  std::string payload;
  append_big_endian(payload, static_cast<std::uint32_t>(reason), 8);
  h2::append_frame(control_, frame_type::goaway, 0, 0, payload);
}

error h2_session::produce(std::string& output) {
  if (!control_.empty()) {
    output += control_;
    control_.clear();
    queued_acks_ = 0;
  }
  if (has_given_up_) return errors::connection_closed;
  while (output.size() < output_batch && may_send_head()) send_head(*first_unsent_, output);
  while (output.size() < output_batch && may_send_data())
    send_data(*static_cast<h2_stream*>(uploads_.next())->stream, output);
  return is_over() ? errors::connection_closed : error{};
}

/// Empty if the head is too large.
std::string_view h2_session::block_for(const request_stream& stream) {
  const request_batch& batch = *stream.h2.batch;
  const request& what = *stream.h2.what;
  const std::string_view head = batch.part(what, 0, what.head_end);
  if (head == last_head_ && !encoder_.repeatable().empty()) return encoder_.repeatable();
  const std::span<const field_view> fields = fields_of(batch, what);
  if (is_too_large(fields)) return {};
  last_head_ = head;
  return encoder_.encode(fields);
}

void h2_session::send_head(request_stream& stream, std::string& output) {
  std::string_view block = block_for(stream);
  if (block.empty()) [[unlikely]] {
    stream.problem = error("h2_request_head_too_large");
    finish(stream);
    return;
  }
  unlist(stream);
  last_sent_id_ = id_of(stream);
  frame_type type = frame_type::headers;
  std::uint8_t flags = stream.unsent_piece.empty() ? h2::flag::end_stream : 0;
  for (; block.size() > h2::largest_frame; block.remove_prefix(h2::largest_frame)) {
    h2::append_frame(output, std::exchange(type, frame_type::continuation), std::exchange(flags, 0),
                     last_sent_id_, block.substr(0, h2::largest_frame));
  }
  h2::append_frame(output, type, flags | h2::flag::end_headers, last_sent_id_, block);

  stream.h2.send_window = first_stream_window_;
  const bool is_only_upload = !uploads_.linked();
  offer_upload(stream);
  // A small body follows its head at once. A large one would hold up the heads behind it.
  if (is_only_upload && may_send_data() && stream.unsent_piece.size() <= h2::largest_frame)
    send_data(stream, output);
}

/// Puts the stream at the end of the line, or takes it out if it has nothing that it may send.
void h2_session::offer_upload(request_stream& stream) {
  stream.h2.unlink();
  if (!stream.unsent_piece.empty() && stream.h2.send_window > 0) uploads_.push_back(stream.h2);
}

void h2_session::send_data(request_stream& stream, std::string& output) {
  const auto room = static_cast<std::size_t>(
      std::min({stream.h2.send_window, send_window_, static_cast<std::int64_t>(h2::largest_frame)}));
  const std::size_t start = output.size();
  output.append(h2::frame_head_size, '\0');
  const auto size = static_cast<std::uint32_t>(give_body(stream, output, room));
  const bool is_last = stream.unsent_piece.empty();
  h2::store_frame_head(&output[start], {size, frame_type::data,
                                        is_last ? h2::flag::end_stream : std::uint8_t{0}, id_of(stream)});
  send_window_ -= size;
  stream.h2.send_window -= size;
  offer_upload(stream);
  if (is_last && stream.answered) finish(stream);
}

}  // namespace cowrk::wire
