#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>

namespace cowrk::io::xdp {

/// Bytes in one piece of memory, added at the back and dropped at the front.
class byte_queue {
 public:
  /// Enough for a usual request, and little for an idle connection.
  static constexpr std::uint32_t kept_when_empty = 256;

  [[nodiscard]] std::uint32_t size() const noexcept { return end_ - begin_; }
  [[nodiscard]] bool empty() const noexcept { return end_ == begin_; }
  [[nodiscard]] std::string_view bytes() const noexcept { return {memory_.get() + begin_, size()}; }

  void append(std::string_view more) {
    if (end_ + more.size() > capacity_) make_room(static_cast<std::uint32_t>(more.size()));
    std::copy(more.begin(), more.end(), memory_.get() + end_);
    end_ += static_cast<std::uint32_t>(more.size());
  }

  void drop(std::uint32_t count) noexcept {
    begin_ += count;
    if (begin_ != end_) return;
    begin_ = end_ = 0;
    if (capacity_ > kept_when_empty) *this = {};
  }

 private:
  struct release {
    void operator()(char* memory) const noexcept { ::operator delete(memory); }
  };

  void make_room(std::uint32_t more) {
    const std::string_view kept = bytes();
    capacity_ = 2 * size() + more;
    std::unique_ptr<char, release> larger(static_cast<char*>(::operator new(capacity_)));
    std::copy(kept.begin(), kept.end(), larger.get());
    end_ = size();
    begin_ = 0;
    memory_ = std::move(larger);
  }

  std::unique_ptr<char, release> memory_;
  std::uint32_t begin_ = 0;
  std::uint32_t end_ = 0;
  std::uint32_t capacity_ = 0;
};

}  // namespace cowrk::io::xdp
