#include "modules/xdp/path_table.hpp"

#include <algorithm>
#include <optional>

#include "core/errors.hpp"
#include "modules/xdp/kernel_links.hpp"

namespace cowrk::xdp {
namespace {

/// A route that is replaced, or a neighbour that is asked for anew, is back within this time. To stop sending
/// meanwhile would cost each connection a retransmission.
constexpr duration passing_gap = std::chrono::milliseconds(100);
/// As long as the kernel asks for a neighbour.
constexpr duration longest_search = std::chrono::seconds(3);
/// Every thread has let go of its idle paths well within this time.
constexpr duration longest_wait_for_room = std::chrono::seconds(1);
constexpr std::size_t most_destinations = std::size_t{4} * redirect_program::most_paths;

}  // namespace

path_table::path_table(const device& interface, const std::vector<card>& cards, redirect_program& program)
    : interface_(interface), cards_(cards), program_(program) {}

std::shared_ptr<path_table::destination> path_table::follow(const endpoint& server, const endpoint& local) {
  const std::lock_guard lock(guard_);
  for (const std::shared_ptr<destination>& known : destinations_) {
    if (known->server == server && known->local == local) return known;
  }
  watcher_.wake();
  if (destinations_.size() == most_destinations) return nullptr;
  return destinations_.emplace_back(std::make_shared<destination>(server, local));
}

path_table::heading path_table::heading_of(const destination& followed) {
  const std::lock_guard lock(guard_);
  return followed.current_;
}

bool path_table::look(bool at_everything) {
  forget_unused();
  std::unique_lock lock(guard_);
  const std::vector<std::shared_ptr<destination>> all = destinations_;
  lock.unlock();
  ask_for_room(all.size(), at_everything);
  std::optional<device_tree> top;
  bool is_waiting = false;
  for (const std::shared_ptr<destination>& each : all) {
    const int failure = each->current_.failure;
    const bool is_unsettled = failure == EAGAIN || (failure == 0 && each->failing_since_ != never);
    if (!at_everything && !is_unsettled) continue;
    if (!top) top = read_device_tree(interface_.index);
    heading found;
    try {
      found = find_heading(*each, *top);
    } catch (const setup_error&) {
      // The interface has become one that would have been refused at the start.
      found.failure = EXDEV;
    }
    if (!publish(*each, std::move(found))) is_waiting = true;
  }
  return is_waiting;
}

void path_table::forget_unused() {
  {
    const std::lock_guard lock(guard_);
    std::erase_if(destinations_, [](const auto& each) { return each.use_count() == 1; });
  }
  for (std::shared_ptr<claim>& each : claims_) {
    if (each.use_count() != 1) continue;
    program_.remove_path(each->way);
    each.reset();
  }
}

/// A crowded table sheds what has been idle for a while, so that a new destination seldom has to wait. A full
/// one sheds all that it can.
void path_table::ask_for_room(std::size_t followed, bool is_routine) {
  const bool is_full = followed > claims_.size();
  if (!is_full && !(is_routine && followed >= claims_.size() / 2)) return;
  idle_cutoff_ = clock::now() - std::chrono::seconds(is_full ? 0 : 1);
  ++revision_;
}

path_table::heading path_table::find_heading(destination& to, const device_tree& top) {
  std::shared_ptr<claim> claimed = to.current_.claimed;
  route way = find_route(to.server, to.local);
  // Connections cannot change their source address.
  if (claimed && way.failure == 0 && !claimed->way.addresses().ends_with(way.source))
    way = find_route(to.server, {std::string(claimed->way.addresses().substr(way.source.size()))});
  if (way.failure != 0) return {.failure = way.failure};
  if (way.is_local || way.interface != interface_.index) return {.failure = EXDEV};

  // The kernel sees none of our frames, and checks only the neighbours that it believes to be in use.
  const neighbour next_hop = find_neighbour(way);
  if (next_hop.awaits_use) use_neighbour(way);
  if (next_hop.mac_address.empty()) return {};

  heading found{.mac_addresses = next_hop.mac_address + top.mac_address};
  found.failure = find_senders(to, top, way, next_hop, found.senders);
  if (found.failure != 0) return found;
  found.claimed = claimed ? std::move(claimed) : claim_path(to.server, way);
  if (!found.claimed) found.failure = E2BIG;
  return found;
}

int path_table::find_senders(destination& to, const device_tree& top, const route& way,
                             const neighbour& next_hop, std::vector<std::size_t>& into) const {
  device_tree branch = top;
  if (top.is_bridge()) {
    const unsigned learned = find_bridge_port(top.index, next_hop.mac_address);
    if (learned != 0) to.bridge_port_ = learned;
    // The bridge learns the port from the neighbour's answer.
    if (learned == 0 && clock::now() >= to.probed_at_ + std::chrono::seconds(1)) {
      to.probed_at_ = clock::now();
      (next_hop.is_fixed ? ping_neighbour : probe_neighbour)(way);
    }
    std::erase_if(branch.members, [](const device_tree& port) { return !port.is_running; });
    if (branch.members.size() > 1)
      std::erase_if(branch.members, [&](const device_tree& port) { return port.index != to.bridge_port_; });
  }
  return choose_senders(cards_under(branch), cards_, into);
}

std::shared_ptr<path_table::claim> path_table::claim_path(const endpoint& server, const route& way) {
  io::xdp::path made{.is_ipv6 = server.address.size() == 16, .server_port = server.port};
  (server.address + way.source).copy(made.ip_addresses.data(), made.ip_addresses.size());
  for (const std::shared_ptr<claim>& known : claims_) {
    if (known && known->way.addresses() == made.addresses() && known->way.server_port == made.server_port)
      return known;
  }
  const std::size_t path_mtu = way.mtu != 0 ? std::min(way.mtu, interface_.mtu) : interface_.mtu;
  made.mtu = static_cast<std::uint16_t>(std::min(path_mtu, io::xdp::link::largest_mtu));
  while (made.number < claims_.size() && claims_[made.number]) ++made.number;
  if (made.number == claims_.size()) return nullptr;
  return claims_[made.number] = std::make_shared<claim>(made, kernel_ports_, program_.add_path(made));
}

/// Returns false if the outcome is still open.
bool path_table::publish(destination& to, heading found) {
  const time_point now = clock::now();
  to.failing_since_ = found.failure == 0 ? never : std::min(to.failing_since_, now);
  if (found.failure != 0) {
    if (to.current_.failure == 0 && now - to.failing_since_ < passing_gap) return false;
    if (found.failure == EAGAIN && now - to.failing_since_ >= longest_search) found.failure = EHOSTUNREACH;
    if (found.failure == E2BIG && now - to.failing_since_ < longest_wait_for_room) found.failure = EAGAIN;
    found = {.failure = found.failure, .claimed = to.current_.claimed};
  }
  if (found != to.current_) {
    const std::lock_guard lock(guard_);
    to.current_ = std::move(found);
    ++revision_;
  }
  return to.current_.failure != EAGAIN;
}

}  // namespace cowrk::xdp
