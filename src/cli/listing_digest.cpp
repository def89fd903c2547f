#include "cli/listing_digest.hpp"

#include "cli/test_file_pieces.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {

byte_source listing_digest::watching(byte_source text) {
  return [this, text = std::move(text)](std::string& into) {
    const std::size_t before = into.size();
    const bool has_more = text(into);
    add(std::string_view(into).substr(before));
    return has_more;
  };
}

void listing_digest::add(std::string_view part) {
  const std::size_t before = held_.size();
  while (!part.empty()) held_ += take_until(part, '\r');
  if (!digest_) {
    const std::size_t first = held_.find(target_header);
    held_.erase(0, std::min(first, held_.size() - std::min(held_.size(), target_header.size())));
    if (first == std::string::npos) return;
    digest_.emplace();
  } else if (held_.find_first_not_of(" \t\n", before) == std::string::npos) {
    return;
  }
  const std::size_t end = held_.find_last_not_of(" \t\n") + 1;
  digest_->add(std::string_view(held_).substr(0, end));
  held_.erase(0, end);
}

}  // namespace cowrk::cli
