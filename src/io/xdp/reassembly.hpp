#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/xdp/segment.hpp"

namespace cowrk::io::xdp {

/// What has come from beyond a gap in the stream. All of it must lie within one window.
class reassembly {
 public:
  void add(sequence start, std::string_view bytes, bool ends_stream);
  /// Takes out the bytes that go on from `next`, which may be none, and drops those before it.
  std::string take(sequence next);

  [[nodiscard]] bool ends_at(sequence next) const { return end_of_stream_ == next; }
  [[nodiscard]] bool empty() const { return pieces_.empty() && !end_of_stream_; }
  /// The TCP option that tells the sender what is here (RFC 2018), or nothing.
  [[nodiscard]] std::string sack_option() const;

 private:
  /// It bounds the work for a segment. The sender repeats what is dropped for it.
  static constexpr std::size_t most_pieces = 512;

  struct piece {
    sequence start = 0;
    std::string bytes;

    [[nodiscard]] sequence end() const { return start + static_cast<sequence>(bytes.size()); }
    /// `from` must not lie beyond the end.
    void extend(sequence from, std::string_view more);
  };

  /// In order, with a gap between any two.
  std::vector<piece> pieces_;
  sequence latest_ = 0;
  std::optional<sequence> end_of_stream_;
};

}  // namespace cowrk::io::xdp
