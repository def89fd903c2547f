#pragma once

#include "text/byte_source.hpp"

namespace cowrk::cli {

inline constexpr std::string_view target_header = "[[target]]";

/// Cuts a test file before each line that starts a target but the first, so that it is never held whole.
class test_file_pieces {
 public:
  test_file_pieces(byte_source text, const std::string& path);

  /// It lasts until the next call, and is empty only at the end.
  std::string_view next();
  /// The last piece again, but up to the end of the file.
  std::string_view with_all_the_rest();

 private:
  /// Reads on until it finds one behind `from` in the piece at hand, or the end.
  std::size_t find_target_line(std::size_t from);

  byte_source source_;
  bool has_more_ = true;
  bool is_first_ = true;
  std::string held_;
  /// Where the piece at hand lies in `held_`.
  std::size_t start_ = 0;
  std::size_t size_ = 0;
};

}  // namespace cowrk::cli
