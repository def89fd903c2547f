#pragma once

#include <cowrk/result.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "wire/response_buffer.hpp"

namespace cowrk::wire {

/// Undoes a response's Content-Encoding, wherever the body is split: gzip, deflate, br and zstd.
class content_decoder {
 public:
  /// Gets the plain bytes. An error ends the decoding.
  using consumer = std::function<error(std::string_view)>;
  class stage;

  /// `codings` is what `content_codings` gives. None of them may yield more than `limit` bytes.
  explicit content_decoder(std::string_view codings, std::size_t limit = max_kept_body_size);
  content_decoder(const content_decoder&) = delete;
  content_decoder& operator=(const content_decoder&) = delete;
  ~content_decoder();

  /// Takes what it makes from `allowance`. Once that is used up it holds the rest, and goes on with it at the
  /// next call, whose `bytes` may be empty. Do not call it again after an error.
  error feed(std::string_view bytes, std::size_t& allowance, const consumer& use);
  /// Whether it has stopped for lack of allowance.
  [[nodiscard]] bool is_behind() const noexcept;
  /// How many of the bytes that it was fed it holds.
  [[nodiscard]] std::size_t held_size() const noexcept;
  /// At the body's end: an error if it was cut short. An empty body is whole in any coding.
  [[nodiscard]] error finish() const;

 private:
  error feed_from(std::size_t index, std::string_view bytes, std::size_t& allowance, const consumer& use);

  /// In the order in which they are undone.
  std::vector<std::unique_ptr<stage>> stages_;
  std::size_t limit_;
  error problem_;
};

/// Decodes a body or a message that has come whole, over as many calls as that takes.
class whole_decoder {
 public:
  /// `bytes` must stay as they are until it is done.
  whole_decoder(std::string_view codings, std::string_view bytes) : decoder_(codings), unread_(bytes) {}

  /// Gives false if the allowance ran out first.
  result<bool> decode(std::size_t& allowance);

  std::string plain;

 private:
  content_decoder decoder_;
  std::string_view unread_;
};

/// The codings that must be undone, between commas. It is empty for a range, which cannot be decoded alone.
std::string content_codings(unsigned status, std::string_view head);

}  // namespace cowrk::wire
