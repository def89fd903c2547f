#include "cli/test_file_pieces.hpp"

#include <algorithm>
#include <utility>

#include "system/files.hpp"

namespace cowrk::cli {

test_file_pieces::test_file_pieces(byte_source text, const std::string& path)
    : source_(within_memory(std::move(text), path)) {}

std::string_view test_file_pieces::next() {
  start_ += size_;
  // The first target stays with the settings, so that the parser sees it if they have a key of that name.
  size_ = find_target_line(std::exchange(is_first_, false) ? find_target_line(0) : 0);
  return std::string_view(held_).substr(start_, size_);
}

std::string_view test_file_pieces::with_all_the_rest() {
  while (has_more_) has_more_ = source_(held_);
  size_ = held_.size() - start_;
  return std::string_view(held_).substr(start_);
}

std::size_t test_file_pieces::find_target_line(std::size_t from) {
  constexpr std::string_view target_line = "\n[[target]]";
  while (true) {
    const std::string_view rest = std::string_view(held_).substr(start_);
    const std::size_t found = rest.find(target_line, from);
    // A line's end stays whole, since half of a CRLF is a mistake in TOML.
    if (found != std::string_view::npos) return found + 1;
    if (!has_more_) return rest.size();
    from = std::max(from, rest.size() - std::min(rest.size(), target_line.size()));
    held_.erase(0, std::exchange(start_, 0));
    has_more_ = source_(held_);
  }
}

}  // namespace cowrk::cli
