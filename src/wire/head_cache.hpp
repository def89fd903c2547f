#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk::wire {

enum class framing : std::uint8_t { length, chunked, until_close };

/// What the parser made of a response's head.
struct head_verdict {
  std::uint64_t content_length = 0;
  std::uint16_t status = 0;
  framing body = framing::length;
  bool keep_alive = true;
};

/// The last head that a thread parsed. Another head gets the same verdict, without a parse, if it differs at
/// most in the values of fields that have no bearing on framing: a date or a request id, for instance.
class head_cache {
 public:
  /// `head` must be one that the parser has accepted as it is.
  void remember(std::string_view head, bool head_request, const head_verdict& verdict);

  /// The size of the head that starts `input`, if the verdict holds for it; otherwise zero.
  [[gnu::always_inline]] std::size_t match(std::string_view input, bool head_request) {
    if (head_.empty() || head_request != for_head_request_) return 0;
    const bool same =
        input.size() >= head_.size() && std::memcmp(input.data(), head_.data(), head_.size()) == 0;
    return same ? head_.size() : match_around_values(input);
  }

  [[nodiscard]] const head_verdict& verdict() const noexcept { return verdict_; }

 private:
  struct value_span {
    std::size_t start;
    std::size_t end;
  };

  std::size_t match_around_values(std::string_view input);
  void find_free_values();

  std::string head_;
  head_verdict verdict_;
  bool for_head_request_ = false;
  /// Found when they are first needed.
  bool knows_free_values_ = false;
  std::vector<value_span> free_values_;
};

}  // namespace cowrk::wire
