#include "wire/head_cache.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace cowrk::wire {
namespace {

/// A head that has grown beyond this goes to the parser, which knows the limits.
constexpr std::size_t longest_match = 32768;

bool bears_on_framing(std::string_view name) {
  return equals_any_ignoring_case(
      name, {"content-length", "transfer-encoding", "connection", "proxy-connection", "upgrade"});
}

std::size_t common_prefix(std::string_view a, std::string_view b) {
  constexpr std::size_t word = 8;
  const std::size_t most = std::min(a.size(), b.size());
  std::size_t size = 0;
  while (size + word <= most && std::memcmp(a.data() + size, b.data() + size, word) == 0) size += word;
  while (size < most && a[size] == b[size]) ++size;
  return size;
}

}  // namespace

void head_cache::remember(std::string_view head, bool head_request, const head_verdict& verdict) {
  head_ = head;
  for_head_request_ = head_request;
  verdict_ = verdict;
  knows_free_values_ = false;
}

void head_cache::find_free_values() {
  free_values_.clear();
  std::string_view rest = head_;
  take_until(rest, '\n');
  while (!rest.empty()) {
    const std::size_t start = head_.size() - rest.size();
    const std::string_view line = take_until(rest, '\n');
    const std::size_t colon = line.find(':');
    const bool continues_a_field = line.starts_with(' ') || line.starts_with('\t');
    if (colon == std::string_view::npos || continues_a_field || !line.ends_with('\r')) continue;
    if (!bears_on_framing(line.substr(0, colon)))
      free_values_.push_back({start + colon + 1, start + line.size() - 1});
  }
  knows_free_values_ = true;
}

std::size_t head_cache::match_around_values(std::string_view input) {
  if (!knows_free_values_) find_free_values();
  input = input.substr(0, longest_match);
  std::size_t cached = 0;
  std::size_t taken = 0;
  for (auto value = free_values_.begin();; cached = value++->end) {
    const std::size_t same = common_prefix(std::string_view(head_).substr(cached), input.substr(taken));
    cached += same;
    taken += same;
    if (cached == head_.size()) return taken;
    while (value != free_values_.end() && value->end < cached) ++value;
    if (value == free_values_.end() || cached < value->start) return 0;
    // Whatever ends the value must be the line break that the next comparison starts with.
    while (taken < input.size() && !is_control(input[taken])) ++taken;
  }
}

}  // namespace cowrk::wire
