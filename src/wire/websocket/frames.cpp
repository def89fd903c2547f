#include "wire/websocket/frames.hpp"

#include <simdjson.h>

#include <algorithm>
#include <bit>

#include "core/big_endian.hpp"
#include "core/buffer_reuse.hpp"
#include "text/byte_search.hpp"
#include "wire/websocket/frame_layout.hpp"

namespace cowrk::wire {
namespace {

using namespace frame_layout;

unsigned byte_at(std::string_view bytes, std::size_t index) {
  return static_cast<unsigned char>(bytes[index]);
}

std::size_t length_size_of(std::string_view header) {
  const unsigned length = byte_at(header, 1) & 0x7fU;
  if (length <= longest_short_length) return 0;
  return length == 126 ? 2 : 8;
}

/// As far as the start of a header tells.
std::size_t header_size_of(std::string_view start) {
  if (start.size() < 2) return 2;
  return 2 + length_size_of(start) + ((byte_at(start, 1) & masked_bit) != 0 ? 4 : 0);
}

bool is_control_frame(opcode kind) { return kind >= opcode::close; }

error check_close(std::string_view payload) {
  if (payload.empty()) return {};
  const std::uint16_t code = close_code_of(payload);
  const bool is_defined = (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014);
  if (!is_defined && (code < 3000 || code > 4999)) return ws_protocol_error;
  return is_utf8(payload.substr(2)) ? error() : ws_invalid_utf8;
}

}  // namespace

/// The usual message of a server: one frame of up to 125 bytes, which has come whole.
inline bool websocket_reader::take_short_message(std::string_view& input) {
  if (input.size() < 2 || from_client_ || is_in_frame_ || message_kind_ != opcode::continuation ||
      !small_.empty())
    return false;
  const auto kind = static_cast<opcode>(byte_at(input, 0) ^ final_bit);
  const std::size_t size = byte_at(input, 1);
  if ((kind != opcode::text && kind != opcode::binary) ||
      size > std::min(longest_short_length, input.size() - 2))
    return false;
  current_.kind = kind;
  current_.payload = {input.data() + 2, size};
  input.remove_prefix(2 + size);
  return true;
}

result<bool> websocket_reader::read(std::string_view& input, std::size_t& allowance) {
  if (take_short_message(input))
    return current_.kind != opcode::text || is_utf8(current_.payload) ? result<bool>(true) : ws_invalid_utf8;
  return read_frames(input, allowance);
}

[[gnu::noinline]] result<bool> websocket_reader::read_frames(std::string_view& input,
                                                             std::size_t& allowance) {
  if (is_behind()) return end_message({}, allowance);
  while (true) {
    if (!is_in_frame_) {
      const result<bool> has_header = read_header(input);
      if (!has_header || !*has_header) return has_header;
    }
    std::string_view payload;
    if (!read_payload(input, payload)) return false;
    if (!is_final_) continue;
    if (!is_control_frame(frame_kind_)) return end_message(payload, allowance);
    current_ = {frame_kind_, payload};
    if (const error problem = frame_kind_ == opcode::close ? check_close(payload) : error()) return problem;
    return true;
  }
}

void websocket_reader::drop_current() noexcept {
  // A control frame may come in the middle of a message.
  if (message_kind_ != opcode::continuation) return;
  clear_for_reuse(message_);
  if (inflater) inflater->drop_output();
}

result<bool> websocket_reader::read_header(std::string_view& input) {
  // The payload of the last control frame is no longer needed.
  if (is_control_frame(std::exchange(frame_kind_, opcode::continuation))) small_.clear();
  std::string_view header = input.substr(0, header_size_of(input));
  if (small_.empty() && header.size() == header_size_of(header)) {
    input.remove_prefix(header.size());
  } else {
    for (; small_.size() < header_size_of(small_); input.remove_prefix(1)) {
      if (input.empty()) return false;
      small_ += input.front();
    }
    header = small_;
  }
  if (const error problem = begin_frame(header)) return problem;
  small_.clear();
  return is_in_frame_ = true;
}

error websocket_reader::begin_frame(std::string_view header) {
  const unsigned first = byte_at(header, 0);
  const bool is_masked = (byte_at(header, 1) & masked_bit) != 0;
  const std::size_t length_size = length_size_of(header);
  payload_left_ =
      length_size > 0 ? from_big_endian(header.substr(2, length_size)) : byte_at(header, 1) & 0x7fU;
  if (is_masked) header.substr(2 + length_size).copy(mask_.data(), mask_.size());
  frame_kind_ = static_cast<opcode>(first & 0x0fU);
  is_final_ = (first & final_bit) != 0;

  const bool begins_message = frame_kind_ == opcode::text || frame_kind_ == opcode::binary;
  const unsigned allowed = begins_message && inflater ? compressed_bit : 0;
  if (is_masked != from_client_ || (first & 0x70U & ~allowed) != 0) return ws_protocol_error;
  if (is_control_frame(frame_kind_)) {
    const bool is_valid = frame_kind_ <= opcode::pong && is_final_ && payload_left_ <= longest_short_length;
    return is_valid ? error() : ws_protocol_error;
  }
  if (frame_kind_ > opcode::binary || begins_message != (message_kind_ == opcode::continuation))
    return ws_protocol_error;
  if (begins_message) {
    drop_current();
    message_kind_ = frame_kind_;
    is_compressed_ = (first & compressed_bit) != 0;
  }
  return payload_left_ > max_message_size - message_.size() ? message_too_large : error();
}

bool websocket_reader::read_payload(std::string_view& input, std::string_view& whole) {
  const std::string_view piece = input.substr(0, payload_left_);
  input.remove_prefix(piece.size());
  payload_left_ -= piece.size();
  is_in_frame_ = payload_left_ > 0;
  std::string& gathered = is_control_frame(frame_kind_) ? small_ : message_;
  if (!is_in_frame_ && is_final_ && gathered.empty() && !from_client_) {
    whole = piece;
    return true;
  }
  whole = gathered += piece;
  if (from_client_) {
    char* const added = gathered.data() + gathered.size() - piece.size();
    copy_masked({added, piece.size()}, added, std::bit_cast<std::uint32_t>(mask_));
    std::rotate(mask_.begin(), mask_.begin() + piece.size() % 4, mask_.end());
  }
  return !is_in_frame_;
}

result<bool> websocket_reader::end_message(std::string_view payload, std::size_t& allowance) {
  if (is_compressed_) {
    const result<bool> is_whole = inflater->inflate(payload, allowance);
    if (!is_whole || !*is_whole) return is_whole;
    payload = inflater->output();
  }
  current_ = {std::exchange(message_kind_, opcode::continuation), payload};
  if (current_.kind == opcode::text && !is_utf8(payload)) return ws_invalid_utf8;
  return true;
}

void append_frame(std::string& out, opcode kind, std::string_view payload,
                  const std::optional<std::uint32_t>& mask, bool is_compressed) {
  const std::size_t start = out.size();
  out.resize(start + size_of_frame(payload.size(), mask.has_value()));
  write_frame(&out[start], kind, payload, mask, is_compressed);
}

std::uint16_t close_code_of(std::string_view payload) {
  return payload.size() < 2 ? no_close_code
                            : static_cast<std::uint16_t>(from_big_endian(payload.substr(0, 2)));
}

std::string close_payload(std::uint16_t code) {
  std::string payload;
  if (code != no_close_code) append_big_endian(payload, code, 2);
  return payload;
}

std::uint16_t close_code_for(error problem) {
  if (problem == message_too_large) return 1009;
  return problem == ws_invalid_utf8 ? 1007 : 1002;
}

[[gnu::flatten]] bool is_utf8(std::string_view bytes) {
  // For a short text in ASCII, the library's call would cost more than the check.
  if (bytes.size() <= 256 && !has_any(bytes, [](char byte) { return static_cast<signed char>(byte) < 0; }))
    return true;
  return simdjson::validate_utf8(bytes);
}

}  // namespace cowrk::wire
