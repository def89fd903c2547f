#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk {

/// Text of its own, with large pieces of other memory spliced in, so that many users can share one body.
class spliced_text {
 public:
  /// Below this size, a copy costs less than a send of its own.
  static constexpr std::size_t usual_copy_limit = 16384;

  /// Gives a stretch of the text piece by piece.
  class reader {
   public:
    reader() = default;
    /// From offset `start` up to `end` in the text's own bytes, with the splices from `first` up to `last`.
    reader(const spliced_text& text, std::size_t start, std::size_t end, std::size_t first, std::size_t last)
        : text_(&text), offset_(start), end_(end), splice_(first), last_splice_(last) {}

    [[nodiscard]] bool done() const noexcept { return offset_ == end_ && splice_ == last_splice_; }

    /// Empty only at the end.
    std::string_view next() noexcept {
      std::size_t stop = end_;
      if (splice_ < last_splice_) {
        const splice& shared = text_->splices_[splice_];
        if (shared.offset == offset_) return text_->splices_[splice_++].bytes;
        stop = shared.offset;
      }
      if (offset_ == stop) return {};
      const std::string_view piece(text_->own.data() + offset_, stop - offset_);
      offset_ = stop;
      return piece;
    }

   private:
    const spliced_text* text_ = nullptr;
    std::size_t offset_ = 0;
    std::size_t end_ = 0;
    std::size_t splice_ = 0;
    std::size_t last_splice_ = 0;
  };

  /// Everything but the splices. Append to it directly.
  std::string own;
  std::size_t copy_limit = usual_copy_limit;

  /// Appends `bytes`, which must stay valid and unchanged for as long as this is read.
  void share(std::string_view bytes) {
    if (bytes.size() <= copy_limit) {
      own += bytes;
    } else {
      splices_.push_back({own.size(), bytes});
    }
  }

  /// Copies the other's own bytes, and shares what it shares.
  void append(const spliced_text& other) {
    for (const splice& shared : other.splices_)
      splices_.push_back({own.size() + shared.offset, shared.bytes});
    own += other.own;
  }

  void clear() noexcept {
    own.clear();
    splices_.clear();
  }

  [[nodiscard]] std::size_t size() const noexcept {
    std::size_t total = own.size();
    for (const splice& shared : splices_) total += shared.bytes.size();
    return total;
  }
  [[nodiscard]] std::uint32_t splice_count() const noexcept {
    return static_cast<std::uint32_t>(splices_.size());
  }
  [[nodiscard]] reader read() const noexcept { return {*this, 0, own.size(), 0, splices_.size()}; }

 private:
  struct splice {
    /// It comes before the own byte at this offset.
    std::size_t offset;
    std::string_view bytes;
  };

  std::vector<splice> splices_;
};

/// A copy of all that `pieces` has left, up to `limit` bytes.
inline std::string joined(spliced_text::reader pieces, std::size_t limit = SIZE_MAX) {
  std::string whole;
  while (!pieces.done()) whole += pieces.next().substr(0, limit - whole.size());
  return whole;
}

}  // namespace cowrk
