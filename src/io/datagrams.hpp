#pragma once

#include <netinet/in.h>

#include "io/operation.hpp"

namespace cowrk::io {

/// The most bytes that a datagram holds with either version of IP.
inline constexpr std::size_t largest_datagram = 65507;

/// The datagrams that one read gave. It holds the executor's memory, so it should not be kept long.
class datagram_batch {
 public:
  /// With GRO, one message holds several datagrams of one size, of which the last may be shorter.
  struct message {
    sockaddr_in6 from;
    std::uint32_t size;
    std::uint32_t datagram_size;
    /// An odd size keeps the messages from competing for the same sets of the cache.
    std::array<char, 65536 + 128> bytes;
  };
  static constexpr std::size_t most_messages = 16;
  static constexpr std::size_t memory_size = most_messages * sizeof(message);

  datagram_batch() = default;
  datagram_batch(lease memory, std::size_t messages) : memory_(std::move(memory)), messages_(messages) {}

  /// Calls `use(bytes, from)` for each datagram. One may have no bytes.
  template <class Use>
  void for_each(Use use) const {
    for (std::size_t i = 0; i < messages_; ++i) {
      const message& each = reinterpret_cast<const message*>(memory_.data())[i];
      std::string_view rest(each.bytes.data(), each.size);
      do {
        const std::string_view one = rest.substr(0, each.datagram_size);
        rest.remove_prefix(one.size());
        use(one, address_view{reinterpret_cast<const sockaddr*>(&each.from), sizeof each.from});
      } while (!rest.empty());
    }
  }

 private:
  lease memory_;
  std::size_t messages_ = 0;
};

/// Reads into `memory` without waiting. Returns the number of messages, or a negative errno value.
int receive_datagrams(int fd, char* memory);

/// Drops the messages that are waiting, and returns their number.
std::size_t drop_datagrams(int fd);

/// What `sendmsg` needs for datagrams that lie one behind the other. It must not move.
class outgoing_datagrams {
 public:
  /// It takes as many as one call can: with GSO up to 64, and otherwise the first.
  outgoing_datagrams(std::string_view bytes, std::size_t datagram_size, address_view to, bool has_gso);
  outgoing_datagrams(const outgoing_datagrams&) = delete;
  outgoing_datagrams& operator=(const outgoing_datagrams&) = delete;
  ~outgoing_datagrams() = default;

  [[nodiscard]] const msghdr* message() const noexcept { return &message_; }
  [[nodiscard]] bool uses_gso() const noexcept { return message_.msg_controllen > 0; }

 private:
  iovec bytes_{};
  msghdr message_{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(std::uint16_t))> control_{};
};

}  // namespace cowrk::io
