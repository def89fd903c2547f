#include "io/xdp/reassembly.hpp"

#include <algorithm>

#include "core/big_endian.hpp"

namespace cowrk::io::xdp {

void reassembly::piece::extend(sequence from, std::string_view more) {
  bytes += more.substr(std::min<std::size_t>(end() - from, more.size()));
}

void reassembly::add(sequence start, std::string_view bytes, bool ends_stream) {
  if (ends_stream) end_of_stream_ = start + static_cast<sequence>(bytes.size());
  if (bytes.empty()) return;
  auto place = std::partition_point(pieces_.begin(), pieces_.end(),
                                    [&](const piece& each) { return distance(each.end(), start) > 0; });
  if (place == pieces_.end() || distance(start, place->start) > 0) {
    if (pieces_.size() == most_pieces) return;
    place = pieces_.insert(place, {start, {}});
  }
  latest_ = start;
  place->extend(start, bytes);
  auto next = place + 1;
  for (; next != pieces_.end() && distance(next->start, place->end()) >= 0; ++next)
    place->extend(next->start, next->bytes);
  pieces_.erase(place + 1, next);
}

std::string reassembly::take(sequence next) {
  piece joined{next, {}};
  auto each = pieces_.begin();
  for (; each != pieces_.end() && distance(each->start, next) >= 0; ++each)
    joined.extend(each->start, each->bytes);
  pieces_.erase(pieces_.begin(), each);
  return std::move(joined.bytes);
}

std::string reassembly::sack_option() const {
  if (pieces_.empty()) return {};
  const std::size_t count = std::min<std::size_t>(pieces_.size(), 4);
  std::string option{tcp_options::padding, tcp_options::padding, tcp_options::sack,
                     static_cast<char>(2 + 8 * count)};
  // The piece that grew last goes first, and then those before it, which are the next newest.
  const auto newest = std::partition_point(pieces_.begin(), pieces_.end() - 1, [&](const piece& each) {
    return distance(each.end(), latest_) > 0;
  });
  const std::size_t first = static_cast<std::size_t>(newest - pieces_.begin()) + pieces_.size();
  for (std::size_t i = 0; i < count; ++i) {
    const piece& block = pieces_[(first - i) % pieces_.size()];
    append_big_endian(option, block.start, 4);
    append_big_endian(option, block.end(), 4);
  }
  return option;
}

}  // namespace cowrk::io::xdp
