#include "io/timestamps.hpp"

#include <linux/net_tstamp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/errors.hpp"
#include "system/descriptor.hpp"

namespace cowrk::io {
namespace {

/// Room for the timestamps, and for the error record that comes with those of a send.
struct alignas(cmsghdr) control_buffer {
  std::array<char, 256> bytes;

  void lend_to(msghdr& message) {
    message.msg_control = bytes.data();
    message.msg_controllen = bytes.size();
  }
};

/// Timestamps are on the wall clock. This is how far that is ahead of ours.
duration wall_clock_lead() {
  duration lead{};
  duration uncertainty = duration::max();
  // The thread can be interrupted between two readings.
  for (int attempt = 0; attempt < 4 && uncertainty > std::chrono::microseconds(1); ++attempt) {
    const time_point before = clock::now();
    const duration wall = std::chrono::system_clock::now().time_since_epoch();
    const duration gap = clock::now() - before;
    if (gap >= uncertainty) continue;
    uncertainty = gap;
    lead = wall - (before + gap / 2).time_since_epoch();
  }
  return lead;
}

time_point timestamp_in(msghdr& message, duration lead) {
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SO_TIMESTAMPING) continue;
    timespec software{};
    std::memcpy(&software, CMSG_DATA(part), sizeof software);
    if (software.tv_sec != 0)
      return time_point(std::chrono::seconds(software.tv_sec) + duration(software.tv_nsec) - lead);
  }
  return never;
}

void collect_send_times(int fd, duration lead, packet_times& times) {
  constexpr std::size_t batch = 4;
  std::array<control_buffer, batch> controls{};
  for (int count = batch; count == batch;) {
    std::array<mmsghdr, batch> messages{};
    for (std::size_t i = 0; i < batch; ++i) controls[i].lend_to(messages[i].msg_hdr);
    count = recvmmsg(fd, messages.data(), batch, MSG_ERRQUEUE | MSG_DONTWAIT, nullptr);
    for (int i = 0; i < count; ++i) {
      const time_point sent = timestamp_in(messages[static_cast<std::size_t>(i)].msg_hdr, lead);
      if (sent >= times.sending_since) times.sent = std::min(times.sent, sent);
    }
  }
}

}  // namespace

void require_timestamps() {
  // The kernel stamps arriving packets only while some socket asks for that, so this one stays open.
  static const descriptor keeper = [] {
    descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (!socket || !enable_timestamps(socket.get()))
      fail("--kernel-timestamps: this kernel gives none: {}; leave the flag out", describe_errno(errno));
    return socket;
  }();
}

bool enable_timestamps(int fd) {
  const unsigned wanted = SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_TX_SOFTWARE |
                          SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_OPT_TSONLY;
  return setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPING, &wanted, sizeof wanted) == 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes there.
int receive_with_timestamps(int fd, char* into, std::size_t size, packet_times& times) {
  iovec room{into, size};
  control_buffer control{};
  msghdr message{};
  message.msg_iov = &room;
  message.msg_iovlen = 1;
  control.lend_to(message);
  const ssize_t count = recvmsg(fd, &message, MSG_DONTWAIT | (into == nullptr ? MSG_TRUNC : 0));
  const int outcome = count >= 0 ? static_cast<int>(count) : -errno;

  const duration lead = wall_clock_lead();
  if (count > 0) {
    times.received = timestamp_in(message, lead);
    times.read_at = clock::now();
  }
  times.at_end = count == 0;
  // After the read, since a request's timestamp is queued before its response can come.
  collect_send_times(fd, lead, times);
  return outcome;
}

}  // namespace cowrk::io
