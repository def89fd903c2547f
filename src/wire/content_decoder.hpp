#pragma once

#include <cowrk/result.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk::wire {

/// Undoes a response's Content-Encoding, wherever the body is split: gzip, deflate, br and zstd.
class content_decoder {
 public:
  /// Gets the plain bytes. An error ends the decoding.
  using consumer = std::function<error(std::string_view)>;
  class stage;

  /// `codings` is what `content_codings` gives.
  explicit content_decoder(std::string_view codings);
  content_decoder(const content_decoder&) = delete;
  content_decoder& operator=(const content_decoder&) = delete;
  ~content_decoder();

  /// Do not call it again after an error. No coding may yield more than `max_kept_body_size` bytes.
  error feed(std::string_view bytes, const consumer& use);
  /// For a stream, which may be endless: the limit counts anew from here.
  void renew_limit() noexcept;
  /// At the body's end: an error if it was cut short. An empty body is whole in any coding.
  [[nodiscard]] error finish() const;

 private:
  error feed_from(std::size_t index, std::string_view bytes, const consumer& use);

  /// In the order in which they are undone.
  std::vector<std::unique_ptr<stage>> stages_;
  error problem_;
};

/// The codings that must be undone, between commas. It is empty for a range, which cannot be decoded alone.
std::string content_codings(unsigned status, std::string_view head);

result<std::string> decode_content(std::string_view codings, std::string_view body);

}  // namespace cowrk::wire
