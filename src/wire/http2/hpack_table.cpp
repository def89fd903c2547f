#include "wire/http2/hpack_table.hpp"

#include <algorithm>
#include <cstring>

namespace cowrk::wire::hpack {

constinit const std::array<field, static_size> static_table = [] {
  std::array<field, static_size> made{{{":authority"},
                                       {":method", "GET"},
                                       {":method", "POST"},
                                       {":path", "/"},
                                       {":path", "/index.html"},
                                       {":scheme", "http"},
                                       {":scheme", "https"},
                                       {":status", "200"},
                                       {":status", "204"},
                                       {":status", "206"},
                                       {":status", "304"},
                                       {":status", "400"},
                                       {":status", "404"},
                                       {":status", "500"},
                                       {"accept-charset"},
                                       {"accept-encoding", "gzip, deflate"},
                                       {"accept-language"},
                                       {"accept-ranges"},
                                       {"accept"},
                                       {"access-control-allow-origin"},
                                       {"age"},
                                       {"allow"},
                                       {"authorization"},
                                       {"cache-control"},
                                       {"content-disposition"},
                                       {"content-encoding"},
                                       {"content-language"},
                                       {"content-length"},
                                       {"content-location"},
                                       {"content-range"},
                                       {"content-type"},
                                       {"cookie"},
                                       {"date"},
                                       {"etag"},
                                       {"expect"},
                                       {"expires"},
                                       {"from"},
                                       {"host"},
                                       {"if-match"},
                                       {"if-modified-since"},
                                       {"if-none-match"},
                                       {"if-range"},
                                       {"if-unmodified-since"},
                                       {"last-modified"},
                                       {"link"},
                                       {"location"},
                                       {"max-forwards"},
                                       {"proxy-authenticate"},
                                       {"proxy-authorization"},
                                       {"range"},
                                       {"referer"},
                                       {"refresh"},
                                       {"retry-after"},
                                       {"server"},
                                       {"set-cookie"},
                                       {"strict-transport-security"},
                                       {"transfer-encoding"},
                                       {"user-agent"},
                                       {"vary"},
                                       {"via"},
                                       {"www-authenticate"}}};
  for (field& each : made) each.kind = kind_of_field(each.name);
  return made;
}();

void dynamic_table::set_capacity(std::size_t capacity) {
  capacity_ = capacity;
  evict_down_to(capacity);
}

void dynamic_table::evict_down_to(std::size_t size) {
  for (; size_ > size; ++oldest_) {
    const field evicted = at(oldest_);
    size_ -= cost_of(evicted.name, evicted.value);
  }
}

std::string_view dynamic_table::add(std::string_view name, std::string_view value, field_kind kind,
                                    bool has_control) {
  const std::size_t cost = cost_of(name, value);
  evict_down_to(capacity_ - std::min(cost, capacity_));
  if (cost > capacity_) return name;
  std::array<char, largest_capacity> saved_name;
  if (text_end_ + cost - overhead > text_.size()) [[unlikely]] {
    name = {saved_name.data(), name.copy(saved_name.data(), saved_name.size())};
    make_room(cost - overhead);
  }
  entries_[next_++ % entries_.size()] = {static_cast<std::uint16_t>(text_end_),
                                         static_cast<std::uint16_t>(name.size()),
                                         static_cast<std::uint16_t>(value.size()), kind, has_control};
  char* const start = text_.data() + text_end_;
  std::copy(value.begin(), value.end(), std::copy(name.begin(), name.end(), start));
  text_end_ += cost - overhead;
  size_ += cost;
  return {start, name.size()};
}

/// Moves the text that is still in use to the front. As much again is kept free, so that this is rare.
void dynamic_table::make_room(std::size_t size) {
  const std::size_t unused = has(oldest_) ? entries_[oldest_ % entries_.size()].start : text_end_;
  text_end_ -= unused;
  std::memmove(text_.data(), text_.data() + unused, text_end_);
  for (std::uint64_t number = oldest_; number < next_; ++number)
    entries_[number % entries_.size()].start -= static_cast<std::uint16_t>(unused);
  text_.resize(std::max(text_.size(), 2 * (text_end_ + size)));
}

}  // namespace cowrk::wire::hpack
