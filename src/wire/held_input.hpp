#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace cowrk::wire {

/// Bytes that have come, and that their reader has had no time for yet. Usually there are none, and nothing
/// is copied.
class held_input {
 public:
  [[nodiscard]] bool empty() const noexcept { return text_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return text_.size() - start_; }

  /// All that there is to read, with `more` at its end. Call `keep` next.
  std::string_view followed_by(std::string_view more) {
    if (empty()) return more;
    if (!more.empty()) text_.erase(0, std::exchange(start_, 0)).append(more);
    return std::string_view(text_).substr(start_);
  }

  /// `rest` is the end of those bytes, which was not read.
  void keep(std::string_view rest) {
    if (empty()) {
      if (!rest.empty()) text_ = rest;
    } else if (rest.empty()) {
      std::string().swap(text_);
      start_ = 0;
    } else {
      start_ = text_.size() - rest.size();
    }
  }

 private:
  std::string text_;
  std::size_t start_ = 0;
};

}  // namespace cowrk::wire
