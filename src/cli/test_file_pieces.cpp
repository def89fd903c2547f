#include "cli/test_file_pieces.hpp"

#include <utility>

#include "system/files.hpp"
#include "system/read_ahead.hpp"
#include "text/decoding.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {

test_file_pieces::test_file_pieces(byte_source text, const std::string& path)
    : source_(within_memory(read_ahead(std::move(text)), path)) {
  for (std::size_t searched = 0; has_more_ && held_.find('\n', searched) == std::string::npos;) {
    searched = held_.size();
    has_more_ = source_(held_);
  }
  held_ = with_line_feeds(std::move(held_));
}

std::string_view test_file_pieces::next() {
  start_ += size_;
  // The first target stays with the settings, so that the parser sees it if they have a key of that name.
  size_ = find_target_line(std::exchange(is_first_, false) ? find_target_line(0) + 1 : 1);
  return std::string_view(held_).substr(start_, size_);
}

std::string_view test_file_pieces::with_all_the_rest() {
  while (has_more_) has_more_ = source_(held_);
  size_ = held_.size() - start_;
  return std::string_view(held_).substr(start_);
}

std::string test_file_pieces::digest_of_targets() {
  drop_earlier_pieces();
  return digest_ ? digest_->finish() : masked_digest("");
}

std::size_t test_file_pieces::find_target_line(std::size_t from) {
  while (true) {
    const std::string_view rest = std::string_view(held_).substr(start_);
    const std::size_t found = rest.find(target_line, from);
    if (found != std::string_view::npos || !has_more_) return std::min(found, rest.size());
    from = std::max(from, rest.size() - std::min(rest.size(), target_line.size()));
    drop_earlier_pieces();
    has_more_ = source_(held_);
  }
}

void test_file_pieces::drop_earlier_pieces() {
  std::string_view done(held_.data(), start_);
  if (const std::size_t first = digest_ ? std::string_view::npos : done.find(target_header);
      first < done.size()) {
    done.remove_prefix(first);
    digest_.emplace();
  }
  if (digest_) {
    while (!done.empty()) undigested_ += take_until(done, '\r');
    const std::size_t end = undigested_.find_last_not_of(" \t\n") + 1;
    digest_->add(std::string_view(undigested_).substr(0, end));
    undigested_.erase(0, end);
  }
  held_.erase(0, std::exchange(start_, 0));
}

}  // namespace cowrk::cli
