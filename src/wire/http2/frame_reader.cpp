#include "wire/http2/frame_reader.hpp"

#include <utility>

namespace cowrk::wire::h2 {
namespace {

constexpr unsigned most_frames_in_block = 9;
constexpr std::size_t most_settings = 32;
constexpr std::size_t priority_size = 5;

bool has_fields(frame_type type) { return type == frame_type::headers || type == frame_type::continuation; }
bool may_be_padded(frame_type type) { return type == frame_type::data || type == frame_type::headers; }

code size_error_unless(bool is_right) { return is_right ? code::no_error : code::frame_size_error; }

}  // namespace

bool frame_reader::gather(std::string_view& input, std::size_t size, std::string_view& whole) {
  if (std::exchange(is_held_whole_, false)) held_.clear();
  whole = input.substr(0, size - held_.size());
  input.remove_prefix(whole.size());
  if (whole.size() == size) return true;
  whole = held_ += whole;
  return is_held_whole_ = held_.size() == size;
}

code frame_reader::check_head() const {
  if (!has_settings_ && (head_.type != frame_type::settings || head_.has(flag::ack)))
    return code::protocol_error;
  if (block_frames_ > 0 && (head_.type != frame_type::continuation || head_.stream != block_stream_))
    return code::protocol_error;
  if (head_.size > largest_frame) return code::frame_size_error;
  switch (head_.type) {
    case frame_type::data:
    case frame_type::headers:
      if (head_.size >= lead_size()) return code::no_error;
      return head_.has(flag::padded) ? code::protocol_error : code::frame_size_error;
    case frame_type::priority: return size_error_unless(head_.size == priority_size);
    case frame_type::rst_stream:
    case frame_type::window_update: return size_error_unless(head_.size == 4);
    case frame_type::settings:
      if (head_.size % 6 != 0 || (head_.has(flag::ack) && head_.size > 0)) return code::frame_size_error;
      return head_.size / 6 > most_settings ? code::enhance_your_calm : code::no_error;
    // The preface has forbidden pushes, and the server reads that before any request.
    case frame_type::push_promise:
      return head_.size >= 4 || head_.has(flag::padded) ? code::protocol_error : code::frame_size_error;
    case frame_type::ping: return size_error_unless(head_.size == 8);
    case frame_type::goaway: return size_error_unless(head_.size >= 8);
    case frame_type::continuation: return block_frames_ > 0 ? code::no_error : code::protocol_error;
  }
  return code::no_error;
}

/// The padding's length and the priority, which come before the payload proper.
std::size_t frame_reader::lead_size() const noexcept {
  return (may_be_padded(head_.type) && head_.has(flag::padded) ? 1 : 0) +
         (head_.type == frame_type::headers && head_.has(flag::priority) ? priority_size : 0);
}

frame_reader::outcome frame_reader::begin_frame() {
  if (block_frames_ == most_frames_in_block) return outcome::endless_block;
  fault_ = check_head();
  if (fault_ != code::no_error) return outcome::broken;
  has_settings_ = true;
  has_given_piece_ = false;
  if (has_fields(head_.type)) {
    block_stream_ = head_.stream;
    block_frames_ = head_.has(flag::end_headers) ? 0 : block_frames_ + 1;
  }
  phase_ = phase::lead;
  return outcome::piece;
}

frame_reader::outcome frame_reader::next(std::string_view& input, frame_piece& into) {
  if (input.empty()) return outcome::needs_more;
  is_plain_start_ = false;
  std::string_view whole;
  if (phase_ == phase::head) {
    if (!gather(input, frame_head_size, whole)) return outcome::needs_more;
    head_ = load_frame_head(whole);
    if (const outcome begun = begin_frame(); begun != outcome::piece) return begun;
  }
  if (phase_ == phase::lead) {
    if (!gather(input, lead_size(), whole)) return outcome::needs_more;
    padding_left_ = !whole.empty() && head_.has(flag::padded) ? static_cast<unsigned char>(whole.front()) : 0;
    if (whole.size() + padding_left_ > head_.size) {
      fault_ = code::protocol_error;
      return outcome::broken;
    }
    payload_left_ = head_.size - whole.size() - padding_left_;
    phase_ = phase::payload;
  }
  return take_payload(input, into);
}

frame_reader::outcome frame_reader::take_payload(std::string_view& input, frame_piece& into) {
  if (is_of_response(head_.type)) {
    into.bytes = input.substr(0, payload_left_);
    input.remove_prefix(into.bytes.size());
  } else if (!gather(input, payload_left_, into.bytes)) {
    return outcome::needs_more;
  }
  payload_left_ -= into.bytes.size();
  const std::size_t skipped = std::min(padding_left_, input.size());
  input.remove_prefix(skipped);
  padding_left_ -= skipped;
  into.head = head_;
  into.is_first = !std::exchange(has_given_piece_, true);
  into.is_last = payload_left_ + padding_left_ == 0;
  if (into.is_last) {
    phase_ = phase::head;
    is_plain_start_ = block_frames_ == 0;
  }
  return outcome::piece;
}

}  // namespace cowrk::wire::h2
