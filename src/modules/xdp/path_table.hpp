#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "modules/xdp/device_tree.hpp"
#include "modules/xdp/kernel_tables.hpp"
#include "modules/xdp/port_pool.hpp"
#include "modules/xdp/redirect_program.hpp"
#include "modules/xdp/table_watcher.hpp"

namespace cowrk::xdp {

/// Where the frames for each server go. It follows the kernel's tables on a thread of its own, so that none
/// of its calls waits for the kernel.
class path_table {
 public:
  /// A path that the redirect program knows, without its hardware addresses.
  struct claim {
    claim(const io::xdp::path& made, const kernel_ports& kernel, std::span<std::uint8_t> owners)
        : way(made), ports(kernel, owners) {}

    io::xdp::path way;
    port_pool ports;
  };

  struct heading {
    /// As in `path_lookup`. While it is set, nothing may be sent.
    int failure = EAGAIN;
    std::string mac_addresses;
    /// The cards that frames may leave through, by their places in the attachment.
    std::vector<std::size_t> senders;
    /// It is set by the first success, and then never changes.
    std::shared_ptr<claim> claimed;

    bool operator==(const heading&) const = default;
  };

  class destination {
   public:
    destination(endpoint to, endpoint from) : server(std::move(to)), local(std::move(from)) {}

    const endpoint server;
    const endpoint local;

   private:
    friend path_table;
    /// Only the watcher changes it, under the table's guard.
    heading current_;
    // The rest is the watcher's own.
    time_point failing_since_ = never;
    time_point probed_at_;
    unsigned bridge_port_ = 0;
  };

  path_table(const device& interface, const std::vector<card>& cards, redirect_program& program);

  /// The table follows it for as long as anyone else holds it. Null if too many already wait for room.
  std::shared_ptr<destination> follow(const endpoint& server, const endpoint& local);
  [[nodiscard]] heading heading_of(const destination& followed);
  /// It rises whenever a heading changes, and when it is time to let go of idle destinations.
  [[nodiscard]] std::uint64_t revision() const { return revision_.load(std::memory_order_relaxed); }
  /// A destination without a connection should be let go of if it was last wanted before this time.
  [[nodiscard]] time_point idle_cutoff() const { return idle_cutoff_; }
  /// Says that some have been let go of.
  void note_unfollowed() const { watcher_.wake(); }

 private:
  bool look(bool at_everything);
  void forget_unused();
  void ask_for_room(std::size_t followed, bool is_routine);
  heading find_heading(destination& to, const device_tree& top);
  int find_senders(destination& to, const device_tree& top, const route& way, const neighbour& next_hop,
                   std::vector<std::size_t>& into) const;
  std::shared_ptr<claim> claim_path(const endpoint& server, const route& way);
  bool publish(destination& to, heading found);

  const device& interface_;
  const std::vector<card>& cards_;
  redirect_program& program_;
  kernel_ports kernel_ports_ = kernel_ports::read();
  /// By the path's number. Only the watcher uses it.
  std::array<std::shared_ptr<claim>, redirect_program::most_paths> claims_;

  std::mutex guard_;
  std::vector<std::shared_ptr<destination>> destinations_;
  std::atomic<std::uint64_t> revision_ = 0;
  std::atomic<time_point> idle_cutoff_;
  table_watcher watcher_{[this](bool at_everything) { return look(at_everything); }};
};

}  // namespace cowrk::xdp
