// A link on AF_XDP sockets, and the module's entry points.

#include <poll.h>
#include <sys/socket.h>
#include <algorithm>
#include <array>
#include <deque>
#include <list>
#include <thread>

#include "modules/xdp/attachment.hpp"
#include "modules/xdp/outlet.hpp"

namespace cowrk::xdp {
namespace {

using io::xdp::path;
using io::xdp::path_lookup;

/// It receives on every queue of every card, and sends on one queue of a card.
class socket_link final : public io::xdp::link {
 public:
  explicit socket_link(std::shared_ptr<attachment> shared)
      : shared_(std::move(shared)), table_(shared_->paths()), seat_(shared_->take_seat()) {
    for (const queue_socket* each : seat_.sockets) watched_.push_back({each->fd(), POLLIN, 0});
    std::size_t first = 0;
    for (const device& card : shared_->cards()) {
      const std::size_t number = first + (seat_.thread - 1U) % card.send_queues;
      outlets_.emplace_back(shared_->queue_at(number), *seat_.sockets[number]);
      // A burst must also fit into a veth's own ring, of 256 frames.
      const std::size_t frames = card.is_veth() ? 256 : shared_->queue_at(number).receive_frames();
      receive_capacity_ = std::min(receive_capacity_, frames / 2 * largest_mtu);
      first += card.receive_queues;
    }
  }
  socket_link(const socket_link&) = delete;
  socket_link& operator=(const socket_link&) = delete;
  ~socket_link() override {
    // Without copying, the last resets leave only after `flush` has returned.
    for (outlet* each : used_outlets_) {
      for (int tries = 0; tries < 100 && each->flush() && each->unsent() > 0; ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    // The queues' frames are shared with the threads that go on.
    while (!receive().empty()) {
    }
    shared_->leave(std::move(seat_));
  }

  path_lookup find_path(io::address_view server, io::address_view local) override {
    follow_changes();
    const endpoint to = endpoint::of(server);
    const endpoint from = endpoint::of(local);
    auto known = std::find_if(paths_.begin(), paths_.end(), [&](const own_path& each) {
      return each.followed->server == to && each.followed->local == from;
    });
    if (known == paths_.end()) {
      std::shared_ptr<path_table::destination> followed = table_.follow(to, from);
      if (!followed) return {.failure = E2BIG};
      known = paths_.emplace(paths_.end());
      known->followed = std::move(followed);
      update(*known);
    }
    known->wanted_at = clock::now();
    return {known->failure == 0 ? &*known : nullptr, known->failure};
  }
  [[nodiscard]] std::uint64_t path_revision() const override { return table_.revision(); }

  std::uint16_t take_port(const path& way) override {
    const std::uint16_t port = own(way).claimed->ports.take(seat_.thread);
    if (port != 0) ++own(way).ports_taken;
    return port;
  }
  void give_back_port(const path& way, std::uint16_t port) override {
    own(way).claimed->ports.give_back(port);
    --own(way).ports_taken;
  }

  std::span<const std::string_view> receive() override {
    if (table_.revision() != swept_revision_) [[unlikely]]
      forget_idle_paths();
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
  [[nodiscard]] std::size_t receive_capacity() const override { return receive_capacity_; }

  void wait(time_point until) override {
    const auto left = std::clamp(until - clock::now(), duration::zero(), longest_sleep).count();
    const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
    ppoll(watched_.data(), watched_.size(), &timeout, nullptr);
  }

  char* begin_frame(const path& way) override {
    writing_to_ = own(way).exit;
    if (writing_to_ == nullptr) [[unlikely]] {
      ++lost_frames_;
      return lost_frame_.data();
    }
    return writing_to_->begin_frame();
  }
  void end_frame(std::size_t size) override {
    if (writing_to_ != nullptr) writing_to_->end_frame(size);
  }
  bool flush() override {
    bool is_done = true;
    for (outlet* each : used_outlets_) is_done = each->flush() && is_done;
    return is_done;
  }

  [[nodiscard]] std::uint64_t dropped_frames(bool may_wait) const override {
    std::uint64_t dropped = lost_frames_;
    // The cards' own counts are for all the threads.
    if (seat_.thread == 1) dropped += may_wait ? shared_->count_missed_frames() : shared_->missed_frames();
    for (const outlet& each : outlets_) dropped += each.refused_frames();
    for (const queue_socket* each : seat_.sockets) dropped += each->dropped_frames();
    return dropped;
  }
  [[nodiscard]] bool is_zero_copy() const override {
    return !used_outlets_.empty() && std::all_of(used_outlets_.begin(), used_outlets_.end(),
                                                 [](const outlet* each) { return each->is_zero_copy(); });
  }

 private:
  /// Another thread may be waiting for this one to let go of its idle paths.
  static constexpr duration longest_sleep = std::chrono::milliseconds(100);

  /// This thread's copy, which it reads without a lock.
  struct own_path : path {
    /// Null while the path has failed.
    outlet* exit = nullptr;
    int failure = 0;
    std::shared_ptr<path_table::destination> followed;
    std::shared_ptr<path_table::claim> claimed;
    mutable std::size_t ports_taken = 0;
    time_point wanted_at;
  };

  static const own_path& own(const path& way) { return static_cast<const own_path&>(way); }

  void follow_changes() {
    if (table_.revision() != revision_) [[unlikely]]
      update_all();
  }

  [[gnu::noinline]] void update_all() {
    revision_ = table_.revision();
    // A card that has gone down keeps its last frames, and must not be waited for.
    flush();
    used_outlets_.clear();
    for (own_path& each : paths_) update(each);
  }

  void update(own_path& way) {
    const path_table::heading now = table_.heading_of(*way.followed);
    way.failure = now.failure;
    way.exit = nullptr;
    if (now.failure != 0) return;
    if (!way.claimed) {
      way.claimed = now.claimed;
      static_cast<path&>(way) = now.claimed->way;
      way.number = paths_made_++;
    }
    now.mac_addresses.copy(way.mac_addresses.data(), way.mac_addresses.size());
    way.exit = &outlets_[now.senders[(seat_.thread - 1U) % now.senders.size()]];
    if (std::find(used_outlets_.begin(), used_outlets_.end(), way.exit) == used_outlets_.end())
      used_outlets_.push_back(way.exit);
  }

  /// A name can lead to ever new addresses in a long run.
  [[gnu::noinline]] void forget_idle_paths() {
    swept_revision_ = table_.revision();
    const time_point cutoff = table_.idle_cutoff();
    const std::size_t forgotten = paths_.remove_if([&](const own_path& each) {
      return each.wanted_at < cutoff && each.ports_taken == 0 && each.failure != EAGAIN;
    });
    if (forgotten > 0) table_.note_unfollowed();
    follow_changes();
  }

  void receive_from(const queue& source, queue_socket& socket) {
    std::uint32_t place = 0;
    const std::uint32_t count = xsk_ring_cons__peek(&socket.incoming, batch_size, &place);
    is_filling_up_ = count > 0 && __atomic_load_n(socket.incoming.producer, __ATOMIC_RELAXED) - place >
                                      source.receive_frames() / 2;
    if (count == 0) {
      if (socket.is_zero_copy && source.needs_wakeup()) recv(socket.fd(), nullptr, 0, MSG_DONTWAIT);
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
  path_table& table_;
  attachment::seat seat_;
  std::size_t receive_capacity_ = SIZE_MAX;
  bool is_filling_up_ = false;
  std::vector<pollfd> watched_;

  std::list<own_path> paths_;
  std::uint64_t revision_ = 0;
  std::uint64_t swept_revision_ = 0;
  std::uint32_t paths_made_ = 0;

  /// The queue that the latest batch came from, and its frames.
  std::size_t current_ = 0;
  std::vector<std::uint64_t> held_;
  std::vector<std::string_view> received_;

  /// One for each card.
  std::deque<outlet> outlets_;
  std::vector<outlet*> used_outlets_;
  outlet* writing_to_ = nullptr;
  /// What is written for a path that has failed goes nowhere, and TCP sends it again later.
  std::array<char, queue::frame_size> lost_frame_{};
  std::uint64_t lost_frames_ = 0;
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
