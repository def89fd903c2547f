#include "modules/xdp/device_tree.hpp"

#include <algorithm>
#include <cerrno>

#include "core/errors.hpp"

namespace cowrk::xdp {
namespace {

void add_cards(const device_tree& node, bool sends, std::vector<card>& into) {
  if (!node.is_up) return;
  if (node.kind == "bond") {
    // In the modes tlb and alb the members keep addresses of their own, and a switch would be misled if the
    // bond's address came from each of them.
    for (const device_tree& member : node.members) {
      const bool is_active = member.is_running && !member.is_backup;
      add_cards(member, sends && is_active && member.mac_address == node.mac_address, into);
    }
  } else if (node.kind == "hv_netvsc") {
    // Frames come on both the synthetic card and its virtual function. The driver chooses which one sends.
    into.push_back({node.index, sends});
    for (const device_tree& function : node.members) {
      if (function.is_up) into.push_back({function.index, false, true});
    }
  } else if (node.kind.empty() || node.kind == "veth" || node.kind == "tun") {
    into.push_back({node.index, sends});
  } else {
    fail(
        "--executor xdp cannot send through {}, whose type is {}; reach the server through a card, a bond or "
        "a "
        "bridge, or use --executor uring",
        node.name, node.kind);
  }
}

}  // namespace

std::vector<card> cards_under(const device_tree& top) {
  if (top.filters_vlans)
    fail("--executor xdp cannot send through {}, a bridge that filters VLANs; use --executor uring",
         top.name);
  std::vector<card> found;
  if (top.is_bridge()) {
    for (const device_tree& port : top.members) add_cards(port, port.is_running, found);
  } else {
    add_cards(top, true, found);
  }
  if (found.size() > most_cards) {
    fail("--executor xdp serves at most {} devices, and {} has {} under it; use --executor uring", most_cards,
         top.name, found.size());
  }
  return found;
}

int choose_senders(const std::vector<card>& present, const std::vector<card>& attached,
                   std::vector<std::size_t>& into) {
  for (const card& each : present) {
    const auto place = std::find_if(attached.begin(), attached.end(),
                                    [&](const card& own) { return own.index == each.index; });
    // One that has joined since the start does no harm while it stands by. A virtual function never does
    // that.
    if (place == attached.end() && (each.sends || each.inherits_program)) return EXDEV;
    if (each.sends) into.push_back(static_cast<std::size_t>(place - attached.begin()));
  }
  return into.empty() ? EAGAIN : 0;
}

}  // namespace cowrk::xdp
