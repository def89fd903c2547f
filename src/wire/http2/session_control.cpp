// How an HTTP/2 session reads the frames that are no part of a response.

#include "wire/http2/session.hpp"

namespace cowrk::wire {

error h2_session::read_control(const h2::frame_head& head, std::string_view payload) {
  const auto require = [this](bool holds) {
    if (!holds) give_up(h2::code::protocol_error);
    return holds;
  };
  const auto code_at = [&](std::size_t offset) {
    return static_cast<h2::code>(load_big_endian<std::uint32_t>(&payload[offset]));
  };
  switch (head.type) {
    case h2::frame_type::settings:
      if (require(head.stream == 0 &&
                  (!head.has(h2::flag::ack) || std::exchange(awaits_settings_ack_, false))) &&
          !head.has(h2::flag::ack))
        return read_settings(payload);
      break;
    case h2::frame_type::ping:
      if (require(head.stream == 0) && !head.has(h2::flag::ack)) return acknowledge(head.type, payload);
      break;
    case h2::frame_type::priority:
      require(head.stream != 0 && h2::load_31_bits(payload) != head.stream);
      break;
    case h2::frame_type::rst_stream:
      if (!require(!is_idle(head.stream))) break;
      if (request_stream* const stream = find_stream(head.stream)) close_by_server(*stream, code_at(0));
      break;
    case h2::frame_type::window_update:
      if (require(head.stream == 0 || !is_idle(head.stream)))
        read_window_update(head.stream, h2::load_31_bits(payload));
      break;
    case h2::frame_type::goaway: {
      const std::uint32_t last_id = h2::load_31_bits(payload);
      if (require(head.stream == 0 && (last_id == 0 || last_id % 2 == 1) && last_id <= last_allowed_id_))
        read_goaway(last_id, code_at(4));
      break;
    }
    default: break;
  }
  return {};
}

/// A server that asks for answers faster than it reads them could otherwise fill the memory.
error h2_session::acknowledge(h2::frame_type type, std::string_view payload) {
  constexpr std::size_t most_queued_acks = 1000;
  if (queued_acks_++ >= most_queued_acks)
    return error("h2_flooding_was_detected_in_this_http_2_session_and_it_must_be_closed");
  h2::append_frame(control_, type, h2::flag::ack, 0, payload);
  return {};
}

error h2_session::read_settings(std::string_view payload) {
  if (!established_) stream_limit_ = UINT32_MAX;
  const std::int64_t window_before = first_stream_window_;
  for (; !payload.empty(); payload.remove_prefix(6)) {
    const h2::code fault = apply_setting(static_cast<h2::setting>(from_big_endian(payload.substr(0, 2))),
                                         load_big_endian<std::uint32_t>(&payload[2]));
    if (fault == h2::code::no_error) continue;
    give_up(fault);
    return {};
  }
  // Once for the frame, which may change the window many times.
  const std::int64_t change = first_stream_window_ - window_before;
  for (list_link* link = streams_.next(); change != 0 && link != &streams_;) {
    auto& stream = *static_cast<request_stream*>(std::exchange(link, link->next()));
    if (has_sent(stream)) widen_window(stream, change);
  }
  established_ = true;
  return acknowledge(h2::frame_type::settings, {});
}

h2::code h2_session::apply_setting(h2::setting name, std::uint32_t value) {
  bool is_valid = true;
  switch (name) {
    case h2::setting::header_table_size: encoder_.limit_table(value); break;
    case h2::setting::enable_push: is_valid = value == 0; break;
    case h2::setting::max_concurrent_streams: stream_limit_ = value; break;
    case h2::setting::max_frame_size: is_valid = value >= h2::largest_frame && value < 1U << 24U; break;
    case h2::setting::initial_window_size:
      if (value > h2::largest_window) return h2::code::flow_control_error;
      first_stream_window_ = value;
  }
  return is_valid ? h2::code::no_error : h2::code::protocol_error;
}

void h2_session::read_window_update(std::uint32_t id, std::uint32_t increment) {
  request_stream* const stream = find_stream(id);
  if (id != 0 && stream == nullptr) return;
  if (increment == 0) {
    give_up(h2::code::protocol_error);
  } else if (stream != nullptr) {
    widen_window(*stream, increment);
  } else {
    send_window_ += increment;
    if (send_window_ > h2::largest_window) give_up(h2::code::flow_control_error);
  }
}

void h2_session::widen_window(request_stream& stream, std::int64_t by) {
  stream.h2.send_window += by;
  if (stream.h2.send_window > h2::largest_window) {
    reset(stream, h2::code::flow_control_error);
  } else if (!stream.h2.linked() || stream.h2.send_window <= 0) {
    offer_upload(stream);
  }
}

void h2_session::read_goaway(std::uint32_t last_id, h2::code reason) {
  accepts_streams_ = false;
  last_allowed_id_ = last_id;
  if (reason != h2::code::no_error && !connection_problem_)
    connection_problem_ = h2::cause_of("goaway", reason);
  for (list_link* link = streams_.next(); link != &streams_;) {
    auto& stream = *static_cast<request_stream*>(std::exchange(link, link->next()));
    if (stream.id > last_id || !has_sent(stream)) close_by_server(stream, h2::code::refused_stream);
  }
}

void h2_session::close_by_server(request_stream& stream, h2::code reason) {
  if (!stream.answered) {
    stream.refused = reason == h2::code::refused_stream && stream.status == 0;
    stream.problem =
        stream.refused && connection_problem_ ? connection_problem_ : h2::cause_of("rst_stream", reason);
  }
  finish(stream);
}

}  // namespace cowrk::wire
