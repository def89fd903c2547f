#include "modules/xdp/queue.hpp"

#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <bit>
#include <thread>
#include <tuple>

#include "modules/xdp/refusal.hpp"

namespace cowrk::xdp {
namespace {

template <class Value>
Value option_of(const queue_socket& socket, int name) {
  Value value{};
  socklen_t size = sizeof value;
  getsockopt(socket.fd(), SOL_XDP, name, &value, &size);
  return value;
}

}  // namespace

std::uint64_t queue_socket::dropped_frames() const {
  const auto counts = option_of<xdp_statistics>(*this, XDP_STATISTICS);
  // Not rx_fill_ring_empty_descs: it counts each vain attempt to take a buffer, which a driver makes ahead of
  // need, and every socket of the queue reports it. A frame that is lost for want of a buffer is counted
  // here, or without copying by the card.
  return counts.rx_dropped + counts.rx_ring_full;
}

queue::queue(const device& interface, unsigned number)
    : interface_(interface),
      number_(number),
      receive_frames_(std::clamp(std::bit_floor(32768 / interface.receive_queues), 2048U, 8192U)) {
  void* const memory =
      mmap(nullptr, memory_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) refuse("get memory for its frames", errno);
  madvise(memory, memory_size(), MADV_HUGEPAGE);
  // With room to spare, since the kernel says only now and then how far it has read.
  const xsk_umem_config sizes{
      .fill_size = 2 * receive_frames_, .comp_size = 2 * send_frames, .frame_size = frame_size};
  if (const int failure = xsk_umem__create(&registration_, memory, memory_size(), &fill_, &sent_, &sizes)) {
    munmap(memory, memory_size());
    refuse("open an AF_XDP socket", -failure);
  }
  frames_ = static_cast<char*>(memory);
  for (std::uint64_t i = 0; i < receive_frames_ + send_frames; ++i) free_.push_back(i * frame_size);
  refill(std::span(free_).subspan(send_frames));
  free_.resize(send_frames);
}

queue::~queue() {
  for (const queue_socket& each : sockets_) xsk_socket__delete(each.handle);
  xsk_umem__delete(registration_);
  munmap(frames_, memory_size());
}

queue_socket& queue::add_socket() {
  const std::lock_guard lock(guard_);
  // Without a flag for either, the kernel takes zero-copy if the driver has it.
  xsk_socket_config settings{};
  settings.rx_size = receive_frames_;
  settings.tx_size = send_ring_size;
  settings.libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD;
  settings.bind_flags = XDP_USE_NEED_WAKEUP;
  queue_socket& socket = sockets_.emplace_back();
  int failure = 0;
  // The kernel lets go of an earlier run's sockets a little after that has ended.
  for (int tries = 0; tries < 400; ++tries) {
    failure = -xsk_socket__create_shared(&socket.handle, interface_.name.c_str(), number_, registration_,
                                         &socket.incoming, &socket.outgoing, &fill_, &sent_, &settings);
    if (failure != EBUSY) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (failure == 0) {
    socket.is_zero_copy = (option_of<xdp_options>(socket, XDP_OPTIONS).flags & XDP_OPTIONS_ZEROCOPY) != 0;
    return socket;
  }
  sockets_.pop_back();
  refuse(fmt::format("bind to queue {} of {}", number_, interface_.name), failure);
}

void queue::refill(std::span<const std::uint64_t> frames) {
  const std::lock_guard lock(guard_);
  std::uint32_t place = 0;
  const auto count = xsk_ring_prod__reserve(&fill_, static_cast<std::uint32_t>(frames.size()), &place);
  for (const std::uint64_t frame : frames.first(count)) *xsk_ring_prod__fill_addr(&fill_, place++) = frame;
  xsk_ring_prod__submit(&fill_, count);
}

void queue::take_free(std::vector<std::uint64_t>& into, std::size_t most) {
  const std::lock_guard lock(guard_);
  std::uint32_t place = 0;
  const auto count = xsk_ring_cons__peek(&sent_, send_frames, &place);
  std::ignore = submissions_.load(std::memory_order_acquire);
  for (std::uint32_t i = 0; i < count; ++i) free_.push_back(*xsk_ring_cons__comp_addr(&sent_, place + i));
  xsk_ring_cons__release(&sent_, count);
  const auto first = free_.end() - static_cast<std::ptrdiff_t>(std::min(most, free_.size()));
  into.insert(into.end(), first, free_.end());
  free_.erase(first, free_.end());
}

void queue::give_back_free(std::span<const std::uint64_t> frames) {
  const std::lock_guard lock(guard_);
  free_.insert(free_.end(), frames.begin(), frames.end());
}

void queue::submit(queue_socket& sender, std::uint32_t count) {
  submissions_.fetch_add(1, std::memory_order_release);
  xsk_ring_prod__submit(&sender.outgoing, count);
}

}  // namespace cowrk::xdp
