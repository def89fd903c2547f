#include "io/datagrams.hpp"

#include <netinet/udp.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace cowrk::io {

int receive_datagrams(int fd, char* memory) {
  struct parts {
    iovec bytes;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control;
  };
  constexpr std::size_t most = datagram_batch::most_messages;
  auto* const messages = reinterpret_cast<datagram_batch::message*>(memory);
  std::array<mmsghdr, most> headers{};
  std::array<parts, most> others{};
  for (std::size_t i = 0; i < most; ++i) {
    others[i].bytes = {messages[i].bytes.data(), messages[i].bytes.size()};
    msghdr& header = headers[i].msg_hdr;
    header.msg_name = &messages[i].from;
    header.msg_namelen = sizeof messages[i].from;
    header.msg_iov = &others[i].bytes;
    header.msg_iovlen = 1;
    header.msg_control = others[i].control.data();
    header.msg_controllen = others[i].control.size();
  }
  const int count = recvmmsg(fd, headers.data(), most, MSG_DONTWAIT, nullptr);
  if (count < 0) return -errno;
  for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
    messages[i].size = messages[i].datagram_size = headers[i].msg_len;
    const cmsghdr* const note = CMSG_FIRSTHDR(&headers[i].msg_hdr);
    if (note != nullptr && note->cmsg_level == SOL_UDP && note->cmsg_type == UDP_GRO)
      std::memcpy(&messages[i].datagram_size, CMSG_DATA(note), sizeof(int));
  }
  return count;
}

std::size_t drop_datagrams(int fd) {
  // A flood must not hold the thread for good.
  constexpr std::size_t most = 4096;
  std::size_t count = 0;
  while (count < most && ::recv(fd, nullptr, 0, MSG_DONTWAIT) >= 0) ++count;
  return count;
}

outgoing_datagrams::outgoing_datagrams(std::string_view bytes, std::size_t datagram_size, address_view to,
                                       bool has_gso) {
  const std::size_t count =
      has_gso ? std::clamp<std::size_t>(largest_datagram / std::max<std::size_t>(datagram_size, 1), 1, 64)
              : 1;
  bytes = bytes.substr(0, count * datagram_size);
  // The kernel only reads these, although their types do not say so.
  bytes_ = {const_cast<char*>(bytes.data()), bytes.size()};
  message_.msg_name = const_cast<sockaddr*>(to.data);
  message_.msg_namelen = to.size;
  message_.msg_iov = &bytes_;
  message_.msg_iovlen = 1;
  if (bytes.size() <= datagram_size) return;
  message_.msg_control = control_.data();
  message_.msg_controllen = control_.size();
  const auto size = static_cast<std::uint16_t>(datagram_size);
  cmsghdr* const note = CMSG_FIRSTHDR(&message_);
  note->cmsg_len = CMSG_LEN(sizeof size);
  note->cmsg_level = SOL_UDP;
  note->cmsg_type = UDP_SEGMENT;
  std::memcpy(CMSG_DATA(note), &size, sizeof size);
}

}  // namespace cowrk::io
