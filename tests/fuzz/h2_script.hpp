#pragma once

#include <nghttp2/nghttp2.h>

#include <memory>
#include <string>
#include <vector>

#include "wire/request_batch.hpp"

namespace cowrk::test {

/// Reads any bytes as the choices of an HTTP/2 client and its server. Most choices are legal, so that even
/// random bytes lead far into a connection.
class h2_script {
 public:
  explicit h2_script(std::string_view choices);

  [[nodiscard]] bool is_over() const noexcept { return choices_.empty(); }
  unsigned below(unsigned limit) {
    return choices_.empty() ? 0 : static_cast<unsigned char>(take(1)[0]) % limit;
  }
  /// Never true for a zero, which is all that comes once the script is over.
  bool one_in(unsigned count) { return below(count) == count - 1; }

  /// Adds a request, whose body is larger than a first window only if it `may_be_large`.
  void write_request(wire::request_batch& batch, bool may_be_large);
  /// The next frames of the server, mostly about that stream.
  std::vector<std::string> server_frames(unsigned stream, bool has_head);
  std::string settings_frame();

 private:
  using field_list = std::vector<std::pair<std::string, std::string>>;

  std::string_view take(std::size_t size);
  template <class Choice>
  Choice one_of(std::initializer_list<Choice> choices) {
    return choices.begin()[below(static_cast<unsigned>(choices.size()))];
  }
  std::string some_value();
  field_list response_fields(bool is_trailer);
  std::string encoded(const field_list& fields);
  std::vector<std::string> block_frames(unsigned stream, std::string block);
  std::string with_padding(std::string payload, unsigned& flags);
  std::string control_frame(unsigned stream);

  std::string_view choices_;
  std::unique_ptr<nghttp2_hd_deflater, void (*)(nghttp2_hd_deflater*)> deflater_;
};

}  // namespace cowrk::test
