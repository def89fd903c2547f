#pragma once

#include "modules/xdp/drivers.hpp"
#include "modules/xdp/path_table.hpp"
#include "modules/xdp/queue.hpp"
#include "modules/xdp/redirect_program.hpp"

namespace cowrk::xdp {

/// What all the threads of a process share of one interface: the cards under it, their queues, the program
/// and the paths.
class attachment {
 public:
  /// One thread's number, and its socket on each queue of each card.
  struct seat {
    std::uint8_t thread = 0;
    std::vector<queue_socket*> sockets;
  };

  /// Throws a setup_error that names the mend, unless the server lies behind an interface that could be used.
  static device check(const endpoint& server, const endpoint& local);
  /// The one that this process has for the interface, or a new one.
  static std::shared_ptr<attachment> to(const device& interface);

  explicit attachment(device interface);

  [[nodiscard]] const std::vector<device>& cards() const { return cards_; }
  path_table& paths() { return paths_; }
  queue& queue_at(std::size_t number) { return queues_[number]; }

  seat take_seat();
  void leave(seat left);

  /// By all the cards. It never falls, even if a card is reset or taken away. This call asks the kernel,
  /// which may keep it waiting.
  std::uint64_t count_missed_frames();
  /// The same, as it was up to a second ago.
  [[nodiscard]] std::uint64_t missed_frames() const { return missed_; }

 private:
  device interface_;
  /// As it was before any link went down for the program's sake.
  std::vector<card> layout_;
  std::vector<device> cards_;
  std::deque<queue> queues_;
  redirect_program program_{cards_};
  path_table paths_{interface_, layout_, program_};

  std::mutex guard_;
  std::uint8_t threads_ = 0;
  std::vector<seat> free_seats_;

  std::mutex counting_;
  std::vector<rising_count> missed_by_card_ = std::vector<rising_count>(cards_.size());
  std::atomic<std::uint64_t> missed_ = 0;
  /// Not the paths' watcher, since a new connection would then wait for a card's firmware.
  table_watcher counter_{[this](bool /*at_everything*/) {
    count_missed_frames();
    return false;
  }};
};

}  // namespace cowrk::xdp
