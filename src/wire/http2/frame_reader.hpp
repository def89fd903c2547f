#pragma once

#include <algorithm>

#include "wire/http2/frames.hpp"

namespace cowrk::wire::h2 {

/// A stretch of one frame's payload, without padding and priority.
struct frame_piece {
  frame_head head;
  std::string_view bytes;
  bool is_first = false;
  bool is_last = false;
};

/// Finds the frames in a server's bytes, wherever those are split, and checks their sizes and their order.
/// Bodies and field blocks are given as they come, and not copied. Any other frame is given whole.
class frame_reader {
 public:
  enum class outcome : std::uint8_t { piece, needs_more, broken, endless_block };

  /// Takes the usual frame, if that is next: it has come whole, and is DATA or all of a field block.
  [[gnu::always_inline]] bool take_usual(std::string_view& input, frame_piece& into) const noexcept {
    if (!is_plain_start_ || input.size() < frame_head_size) return false;
    const frame_head head = load_frame_head(input);
    const bool is_usual =
        head.type == frame_type::data || (head.type == frame_type::headers && head.has(flag::end_headers));
    if (!is_usual || head.has(flag::padded | flag::priority) ||
        head.size > std::min(largest_frame, input.size() - frame_head_size))
      return false;
    // Member by member: a copy of the whole would have to wait for those narrow stores.
    into.head.size = head.size;
    into.head.type = head.type;
    into.head.flags = head.flags;
    into.head.stream = head.stream;
    into.bytes = {input.data() + frame_head_size, head.size};
    into.is_first = into.is_last = true;
    input.remove_prefix(frame_head_size + head.size);
    __builtin_prefetch(input.data());
    return true;
  }
  /// Takes the next piece of any frame.
  outcome next(std::string_view& input, frame_piece& into);

  /// Why it is broken. That is an error of the connection.
  [[nodiscard]] code fault() const noexcept { return fault_; }

 private:
  enum class phase : std::uint8_t { head, lead, payload };

  bool gather(std::string_view& input, std::size_t size, std::string_view& whole);
  outcome begin_frame();
  [[nodiscard]] code check_head() const;
  [[nodiscard]] std::size_t lead_size() const noexcept;
  outcome take_payload(std::string_view& input, frame_piece& into);

  frame_head head_;
  /// Whether it is between frames and between field blocks, and has had the first settings.
  bool is_plain_start_ = false;
  bool has_settings_ = false;
  bool has_given_piece_ = false;
  phase phase_ = phase::head;
  code fault_ = code::no_error;
  std::size_t payload_left_ = 0;
  std::size_t padding_left_ = 0;
  /// The stream whose field block has yet to end, and how many frames that has had.
  std::uint32_t block_stream_ = 0;
  unsigned block_frames_ = 0;
  /// What has come of a part that is needed whole.
  std::string held_;
  bool is_held_whole_ = false;
};

}  // namespace cowrk::wire::h2
