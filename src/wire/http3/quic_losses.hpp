#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <string_view>
#include <utility>

#include "core/big_endian.hpp"

namespace cowrk::wire {

/// Counts the QUIC packets of ours that the server's ACK frames leave out (RFC 9000, 19.3), since older
/// versions of ngtcp2 keep no count. As in loss detection, one is lost once a packet three later has arrived.
class quic_loss_counter {
 public:
  /// The header of a packet that is about to be protected.
  void on_send(std::string_view header) {
    if (!is_short(header)) return;
    const std::size_t size = (static_cast<unsigned char>(header[0]) & 3U) + 1;
    const std::uint64_t mask = (std::uint64_t{1} << (8 * size)) - 1;
    // A sender may skip a number on purpose, and the packets of 0-RTT had other headers.
    next_number_ += (from_big_endian(header.substr(header.size() - size)) - next_number_) & mask;
    unacknowledged_.push_back(next_number_++);
  }

  /// The last packet tries whether the path takes a larger size, so its loss says nothing about the network.
  void excuse_last() {
    if (!unacknowledged_.empty()) unacknowledged_.pop_back();
  }

  /// A packet that has been decrypted.
  void on_receive(std::string_view header, std::string_view frames) {
    if (!is_short(header) || unacknowledged_.empty() || !skip_to_ack(frames)) return;
    const std::uint64_t largest = take_number(frames);
    if (largest >= next_number_) return;
    take_number(frames);
    std::uint64_t highest = largest;
    for (std::uint64_t gaps = take_number(frames); !frames.empty(); --gaps) {
      const std::uint64_t lowest = highest - std::min(highest, take_number(frames));
      unacknowledged_.erase(std::ranges::lower_bound(unacknowledged_, lowest),
                            std::ranges::upper_bound(unacknowledged_, highest));
      if (gaps == 0) break;
      highest = lowest - std::min(lowest, take_number(frames) + 2);
    }
    for (; !unacknowledged_.empty() && unacknowledged_.front() + reordering <= largest; ++lost_)
      unacknowledged_.pop_front();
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

  /// Leaves `frames` just after the type of the ACK frame. Returns false if there is none.
  static bool skip_to_ack(std::string_view& frames) {
    // By frame type: 'n' is a number, 's' a length and that many bytes, '8' eight bytes, '*' all the rest.
    static constexpr std::array<std::string_view, 31> layouts{
        "",  "",   "",  "",  "nnn", "nn", "ns", "s", "*",     "*", "ns", "ns", "*", "*", "nns", "nns",
        "n", "nn", "n", "n", "n",   "nn", "n",  "n", "nns88", "n", "8",  "8",  "*", "*", ""};
    while (!frames.empty()) {
      const std::uint64_t type = take_number(frames);
      if (type == 2 || type == 3) return true;
      if (type >= layouts.size() || layouts[type] == "*") return false;
      for (const char part : layouts[type]) {
        const std::uint64_t number = part == '8' ? 8 : take_number(frames);
        if (part != 'n') frames.remove_prefix(std::min<std::uint64_t>(number, frames.size()));
      }
    }
    return false;
  }

  std::uint64_t next_number_ = 0;
  std::uint64_t lost_ = 0;
  /// In rising order.
  std::deque<std::uint64_t> unacknowledged_;
};

}  // namespace cowrk::wire
