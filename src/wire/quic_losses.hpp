#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string_view>
#include <utility>

#include "core/big_endian.hpp"

namespace cowrk::wire {

/// Counts the QUIC packets of ours that the server's ACK frames show as missing (RFC 9000, 19.3), since older
/// versions of ngtcp2 keep no count. As in loss detection, one is lost once a packet three later has arrived.
class quic_loss_counter {
 public:
  /// The header of a packet that is about to be protected.
  void on_send(std::string_view header) {
    if (!is_short(header)) return;
    const std::size_t size = (static_cast<unsigned char>(header[0]) & 3U) + 1;
    const std::uint64_t mask = (std::uint64_t{1} << (8 * size)) - 1;
    const std::uint64_t skipped =
        (from_big_endian(header.substr(header.size() - size)) - next_number_) & mask;
    // A sender may skip a number on purpose, and the packets of 0-RTT had other headers.
    if (skipped > 0) unused_.emplace_back(next_number_, next_number_ + skipped);
    next_number_ += skipped + 1;
  }

  /// A packet that has been decrypted. Every known server puts its ACK frame first.
  void on_receive(std::string_view header, std::string_view frames) {
    if (!is_short(header) || frames.empty() || (frames[0] != 2 && frames[0] != 3)) return;
    frames.remove_prefix(1);
    const std::uint64_t largest = take_number(frames);
    if (largest >= next_number_ || largest < judged_ + reordering) return;
    take_number(frames);
    const std::uint64_t limit = largest - reordering + 1;
    std::uint64_t ranges = take_number(frames);
    for (std::uint64_t lowest = largest - std::min(largest, take_number(frames));
         ranges > 0 && lowest > judged_ && !frames.empty(); --ranges) {
      const std::uint64_t gap_start = lowest - std::min(lowest, take_number(frames) + 1);
      count_missing(std::max(gap_start, judged_), std::min(lowest, limit));
      lowest = gap_start - std::min(gap_start, take_number(frames) + 1);
    }
    judged_ = limit;
    while (!unused_.empty() && unused_.front().second <= judged_) unused_.pop_front();
  }

  std::uint64_t take_count() noexcept { return std::exchange(lost_, 0); }

 private:
  static constexpr std::uint64_t reordering = 3;

  static bool is_short(std::string_view header) {
    return header.size() > 4 && (static_cast<unsigned char>(header[0]) & 0x80U) == 0;
  }

  static std::uint64_t take_number(std::string_view& bytes) {
    if (bytes.empty()) return 0;
    const std::string_view number = bytes.substr(0, 1U << (static_cast<unsigned char>(bytes[0]) >> 6U));
    bytes.remove_prefix(number.size());
    return from_big_endian(number) & ((std::uint64_t{1} << (8 * number.size() - 2)) - 1);
  }

  void count_missing(std::uint64_t from, std::uint64_t to) {
    if (from >= to) return;
    lost_ += to - from;
    for (const auto& [first, end] : unused_) lost_ -= std::clamp(end, from, to) - std::clamp(first, from, to);
  }

  std::uint64_t next_number_ = 0;
  /// The fate of each packet below this is known.
  std::uint64_t judged_ = 0;
  std::uint64_t lost_ = 0;
  std::deque<std::pair<std::uint64_t, std::uint64_t>> unused_;
};

}  // namespace cowrk::wire
