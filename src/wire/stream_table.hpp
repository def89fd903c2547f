#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "wire/request_stream.hpp"

namespace cowrk::wire {

/// The open streams of a connection, by their numbers. Those count up, so each has a slot to itself unless
/// an old one has stayed for a whole round of the table. Streams that share a slot form a chain.
class stream_table {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  [[nodiscard]] request_stream* find(std::int64_t id) const noexcept {
    request_stream* found = slots_[slot_of(id)];
    while (found != nullptr && found->id != id) found = found->next_in_slot;
    return found;
  }

  void add(request_stream& stream) {
    if (++size_ > slots_.size() / 2) [[unlikely]]
      grow();
    put(stream);
  }

  void remove(request_stream& stream) noexcept {
    request_stream** link = &slots_[slot_of(stream.id)];
    while (*link != &stream) link = &(*link)->next_in_slot;
    *link = stream.next_in_slot;
    --size_;
  }

 private:
  /// A client's numbers are two apart, or four in HTTP/3.
  [[nodiscard]] std::size_t slot_of(std::int64_t id) const noexcept {
    return static_cast<std::size_t>(id) / 2 & (slots_.size() - 1);
  }
  void put(request_stream& stream) noexcept {
    stream.next_in_slot = std::exchange(slots_[slot_of(stream.id)], &stream);
  }
  void grow() {
    for (request_stream* stream : std::exchange(slots_, std::vector<request_stream*>(2 * slots_.size()))) {
      while (stream != nullptr) put(*std::exchange(stream, stream->next_in_slot));
    }
  }

  std::vector<request_stream*> slots_{2, nullptr};
  std::size_t size_ = 0;
};

}  // namespace cowrk::wire
