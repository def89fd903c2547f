#pragma once

#include "wire/http1/response_reader.hpp"

namespace cowrk::wire {

/// Checks that a stream echoes each message, with the interface of `response_reader`.
class echo_reader {
 public:
  using progress = response_reader::progress;

  /// The message that the next bytes belong to.
  void expect(std::string_view message) noexcept { message_ = message; }

  progress read(std::string_view& input, bool /*head_request*/, response_sink* sink) {
    const std::string_view piece = input.substr(0, message_.size() - matched_);
    if (piece != message_.substr(matched_, piece.size())) return progress::malformed;
    if (matched_ == 0) shows_ = sink != nullptr && sink->on_head(0, {});
    if (shows_) sink->on_data(piece);
    input.remove_prefix(piece.size());
    matched_ = (matched_ + piece.size()) % message_.size();
    return matched_ == 0 ? progress::complete : progress::incomplete;
  }

  static std::size_t read_run(std::string_view& /*input*/, bool /*head_request*/, std::size_t /*most*/,
                              const status_set& /*usual*/) noexcept {
    return 0;
  }
  static response_reader::whole_response take_from_run(std::string_view& /*run*/,
                                                       bool /*head_request*/) noexcept {
    return {};
  }
  [[nodiscard]] static std::uint64_t body_size() noexcept { return 0; }
  [[nodiscard]] static head_verdict head() noexcept { return {}; }
  [[nodiscard]] static error problem() noexcept { return error("echo_mismatch"); }
  [[nodiscard]] bool started() const noexcept { return matched_ > 0; }
  [[nodiscard]] static bool ends_at_close() noexcept { return false; }
  [[nodiscard]] static bool delivers_body() noexcept { return false; }
  [[nodiscard]] static std::uint64_t skippable() noexcept { return 0; }
  static progress skip(std::uint64_t /*count*/) noexcept { return progress::malformed; }
  void reset() noexcept { matched_ = 0; }

 private:
  std::string_view message_;
  std::size_t matched_ = 0;
  bool shows_ = false;
};

}  // namespace cowrk::wire
