// A link on AF_XDP sockets, and the module's entry points.

#include <poll.h>
#include <sys/socket.h>
#include <algorithm>
#include <thread>

#include "modules/xdp/attachment.hpp"

namespace cowrk::xdp {
namespace {

using io::xdp::path;
using io::xdp::path_lookup;

/// It receives on every queue, and sends on one.
class socket_link final : public io::xdp::link {
 public:
  explicit socket_link(std::shared_ptr<attachment> shared)
      : shared_(std::move(shared)),
        seat_(shared_->take_seat()),
        send_queue_(shared_->queue_at(send_queue_number())),
        sender_(*seat_.sockets[send_queue_number()]) {
    for (const queue_socket* each : seat_.sockets) watched_.push_back({each->fd(), POLLIN, 0});
  }
  socket_link(const socket_link&) = delete;
  socket_link& operator=(const socket_link&) = delete;
  ~socket_link() override {
    // Without copying, the last resets leave only after `flush` has returned.
    for (int tries = 0; tries < 100 && flush() && unsent() > 0; ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    // The queues' frames are shared with the threads that go on.
    while (!receive().empty()) {
    }
    send_queue_.give_back_free(free_frames_);
    shared_->leave(std::move(seat_));
  }

  path_lookup find_path(io::address_view server, io::address_view local) override {
    const std::pair wanted{endpoint::of(server), endpoint::of(local)};
    auto known = std::find_if(lookups_.begin(), lookups_.end(),
                              [&](const lookup& each) { return each.ends == wanted; });
    if (known == lookups_.end()) known = lookups_.insert(known, {wanted});
    // Thousands of connections may be waiting for the same next hop.
    if (known->outcome.found == nullptr && clock::now() >= known->valid_until) {
      known->outcome = shared_->find_path(wanted.first, wanted.second);
      known->valid_until = clock::now() + std::chrono::milliseconds(1);
    }
    return known->outcome;
  }

  std::uint16_t take_port(const path& way) override { return shared_->take_port(way, seat_.thread); }
  void give_back_port(const path& way, std::uint16_t port) override { shared_->give_back_port(way, port); }

  std::span<const std::string_view> receive() override {
    if (!held_.empty()) shared_->queue_at(current_).refill(held_);
    held_.clear();
    received_.clear();
    for (std::size_t tried = 0; tried < seat_.sockets.size() && held_.empty(); ++tried) {
      if (++current_ == seat_.sockets.size()) current_ = 0;
      receive_from(shared_->queue_at(current_), *seat_.sockets[current_]);
    }
    return received_;
  }

  [[nodiscard]] bool is_filling_up() const override { return is_filling_up_; }
  [[nodiscard]] std::size_t receive_capacity() const override {
    // A burst must also fit into a veth's own ring, of 256 frames.
    return (shared_->interface().is_veth ? 256 : send_queue_.receive_frames()) / 2 * largest_mtu;
  }

  void wait(time_point until) override {
    const auto left = std::max(until - clock::now(), duration::zero()).count();
    const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
    ppoll(watched_.data(), watched_.size(), &timeout, nullptr);
  }

  char* begin_frame() override {
    if (free_frames_.empty()) send_queue_.take_free(free_frames_, batch_size);
    if (free_frames_.empty() || xsk_prod_nb_free(&sender_.outgoing, 1) == 0) return nullptr;
    return send_queue_.frame(free_frames_.back());
  }

  void end_frame(std::size_t size) override {
    std::uint32_t place = 0;
    xsk_ring_prod__reserve(&sender_.outgoing, 1, &place);
    *xsk_ring_prod__tx_desc(&sender_.outgoing, place) = {free_frames_.back(),
                                                         static_cast<std::uint32_t>(size), 0};
    free_frames_.pop_back();
    ++unsubmitted_;
  }

  bool flush() override {
    if (unsubmitted_ > 0) send_queue_.submit(sender_, std::exchange(unsubmitted_, 0));
    // A call that copies sends only so many frames.
    for (std::uint32_t left = unsent(); left > 0;) {
      if (xsk_ring_prod__needs_wakeup(&sender_.outgoing) == 0) return true;
      if (sendto(sender_.fd(), nullptr, 0, MSG_DONTWAIT, nullptr, 0) < 0 && errno == EBUSY) ++refused_frames_;
      if (is_zero_copy_) return true;
      if (const std::uint32_t before = std::exchange(left, unsent()); left == before) return false;
    }
    return true;
  }

  [[nodiscard]] std::uint64_t dropped_frames() const override {
    std::uint64_t dropped = refused_frames_;
    // The interface's own count is for all the threads.
    if (const device& own = shared_->interface(); seat_.thread == 1)
      dropped += frames_missed_by(own.index, own.is_veth);
    for (const queue_socket* each : seat_.sockets) {
      const auto counts = option_of<xdp_statistics>(*each, XDP_STATISTICS);
      // Without copying, it is the card that drops when it finds no free frame.
      dropped +=
          counts.rx_dropped + counts.rx_ring_full + (is_zero_copy_ ? counts.rx_fill_ring_empty_descs : 0);
    }
    return dropped;
  }
  [[nodiscard]] bool is_zero_copy() const override { return is_zero_copy_; }

 private:
  struct lookup {
    std::pair<endpoint, endpoint> ends;
    path_lookup outcome;
    time_point valid_until;
  };

  template <class Value>
  static Value option_of(const queue_socket& socket, int name) {
    Value value{};
    socklen_t size = sizeof value;
    getsockopt(socket.fd(), SOL_XDP, name, &value, &size);
    return value;
  }

  [[nodiscard]] std::size_t send_queue_number() const {
    return (seat_.thread - 1U) % shared_->interface().send_queues;
  }
  std::uint32_t unsent() {
    return queue::send_ring_size - xsk_prod_nb_free(&sender_.outgoing, queue::send_ring_size);
  }

  void receive_from(const queue& source, queue_socket& socket) {
    std::uint32_t place = 0;
    const std::uint32_t count = xsk_ring_cons__peek(&socket.incoming, batch_size, &place);
    is_filling_up_ = count > 0 && __atomic_load_n(socket.incoming.producer, __ATOMIC_RELAXED) - place >
                                      source.receive_frames() / 2;
    if (count == 0) {
      if (is_zero_copy_ && source.needs_wakeup()) recv(socket.fd(), nullptr, 0, MSG_DONTWAIT);
      return;
    }
    for (std::uint32_t i = 0; i < count; ++i) {
      const xdp_desc& frame = *xsk_ring_cons__rx_desc(&socket.incoming, place + i);
      const std::string_view bytes = received_.emplace_back(source.frame(frame.addr), frame.len);
      held_.push_back(frame.addr - frame.addr % queue::frame_size);
      // Another core, or the card, has written them.
      for (std::size_t at = 0; at < std::min<std::size_t>(bytes.size(), 256); at += 64)
        __builtin_prefetch(&bytes[at]);
    }
    xsk_ring_cons__release(&socket.incoming, count);
  }

  std::shared_ptr<attachment> shared_;
  attachment::seat seat_;
  queue& send_queue_;
  queue_socket& sender_;
  bool is_zero_copy_ = (option_of<xdp_options>(sender_, XDP_OPTIONS).flags & XDP_OPTIONS_ZEROCOPY) != 0;
  bool is_filling_up_ = false;
  std::vector<pollfd> watched_;
  std::vector<lookup> lookups_;

  /// The queue that the latest batch came from, and its frames.
  std::size_t current_ = 0;
  std::vector<std::uint64_t> held_;
  std::vector<std::string_view> received_;

  std::vector<std::uint64_t> free_frames_;
  std::uint32_t unsubmitted_ = 0;
  std::uint64_t refused_frames_ = 0;
};

}  // namespace

extern "C" io::xdp::check_route_function cowrk_check_route;
extern "C" io::xdp::open_link_function cowrk_open_link;

void cowrk_check_route(io::address_view server, io::address_view local) {
  // The caller tries the address next, and may have others.
  if (find_route(endpoint::of(server), endpoint::of(local)).failure != 0) return;
  attachment::check(endpoint::of(server), endpoint::of(local));
}

io::xdp::link* cowrk_open_link(io::address_view server, io::address_view local) {
  const device interface = attachment::check(endpoint::of(server), endpoint::of(local));
  return std::make_unique<socket_link>(attachment::to(interface)).release();
}

}  // namespace cowrk::xdp
