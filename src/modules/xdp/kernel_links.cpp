#include "modules/xdp/kernel_links.hpp"

#include <net/if.h>

#include <optional>
#include <string_view>

#include "modules/xdp/drivers.hpp"
#include "modules/xdp/netlink.hpp"

namespace cowrk::xdp {
namespace {

using link_exchange = netlink_exchange<ifinfomsg>;

void read_link_info(const nlattr& info, device_tree& into) {
  // The kernel writes each kind before its data.
  bool is_in_bond = false;
  each_nested(info, [&](int type, const nlattr& part) {
    if (type == IFLA_INFO_KIND) into.kind = mnl_attr_get_str(&part);
    if (type == IFLA_INFO_SLAVE_KIND) is_in_bond = std::string_view(mnl_attr_get_str(&part)) == "bond";
    if (type == IFLA_INFO_DATA && into.is_bridge()) {
      each_nested(part, [&](int name, const nlattr& value) {
        if (name == IFLA_BR_VLAN_FILTERING) into.filters_vlans = mnl_attr_get_u8(&value) != 0;
      });
    }
    if (type == IFLA_INFO_SLAVE_DATA && is_in_bond) {
      each_nested(part, [&](int name, const nlattr& value) {
        // Zero stands for "active" and for "up".
        if ((name == IFLA_BOND_SLAVE_STATE || name == IFLA_BOND_SLAVE_MII_STATUS) &&
            mnl_attr_get_u8(&value) != 0)
          into.is_backup = true;
      });
    }
  });
}

device_tree read_link(const link_exchange& answer) {
  const unsigned flags = answer.header().ifi_flags;
  device_tree found{.index = static_cast<unsigned>(answer.header().ifi_index),
                    .is_up = (flags & IFF_UP) != 0,
                    .is_running = (flags & IFF_RUNNING) != 0};
  answer.each([&](int type, const nlattr& attribute) {
    if (type == IFLA_IFNAME) found.name = mnl_attr_get_str(&attribute);
    if (type == IFLA_ADDRESS) found.mac_address = payload_of(attribute);
    if (type == IFLA_LINKINFO) read_link_info(attribute, found);
  });
  return found;
}

void add_members(device_tree& master) {
  link_exchange exchange(RTM_GETLINK, NLM_F_DUMP, {});
  exchange.add(IFLA_MASTER, master.index);
  exchange.ask([&] { master.members.push_back(read_link(exchange)); });
  if (master.kind.empty() && !master.members.empty()) master.kind = driver_of(master.name);
  for (device_tree& member : master.members) add_members(member);
}

struct link_counters {
  rtnl_link_stats64 counts{};
  std::uint32_t peer = 0;
  std::optional<std::uint32_t> peer_namespace;
};

link_counters counters_of(std::uint32_t interface, std::optional<std::uint32_t> in_namespace) {
  link_exchange exchange(RTM_GETLINK, 0, {.ifi_index = static_cast<int>(interface)});
  if (in_namespace) exchange.add(IFLA_TARGET_NETNSID, *in_namespace);
  link_counters found;
  if (exchange.ask() != 0) return found;
  exchange.each([&](int type, const nlattr& attribute) {
    if (type == IFLA_STATS64)
      payload_of(attribute).copy(reinterpret_cast<char*>(&found.counts), sizeof found.counts);
    if (type == IFLA_LINK) found.peer = mnl_attr_get_u32(&attribute);
    if (type == IFLA_LINK_NETNSID) found.peer_namespace = mnl_attr_get_u32(&attribute);
  });
  return found;
}

}  // namespace

device_tree read_device_tree(unsigned index) {
  link_exchange exchange(RTM_GETLINK, 0, {.ifi_index = static_cast<int>(index)});
  if (exchange.ask() != 0) return {.index = index, .is_up = false};
  device_tree top = read_link(exchange);
  add_members(top);
  return top;
}

std::uint64_t frames_missed_by(const device& card) {
  const link_counters own = counters_of(card.index, std::nullopt);
  // A veth counts them at its other end.
  if (card.is_veth()) return counters_of(own.peer, own.peer_namespace).counts.tx_dropped;
  return frames_missed(card.driver, own.counts,
                       [&](std::string_view name) { return card.own_counter(name); });
}

}  // namespace cowrk::xdp
