#include "modules/xdp/kernel_tables.hpp"

#include <arpa/inet.h>
#include <linux/neighbour.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <sys/socket.h>

#include <array>

#include "modules/xdp/netlink.hpp"
#include "system/descriptor.hpp"

namespace cowrk::xdp {
namespace {

std::uint8_t family_of(const std::string& address) { return address.size() == 4 ? AF_INET : AF_INET6; }

unsigned mtu_among(const nlattr& metrics) {
  unsigned mtu = 0;
  each_nested(metrics, [&](int type, const nlattr& metric) {
    if (type == RTAX_MTU) mtu = mnl_attr_get_u32(&metric);
  });
  return mtu;
}

ndmsg neighbour_header(const route& way, std::uint8_t flags) {
  return {.ndm_family = family_of(way.next_hop),
          .ndm_ifindex = static_cast<int>(way.interface),
          .ndm_flags = flags};
}

}  // namespace

endpoint endpoint::of(io::address_view view) {
  if (view.data == nullptr) return {};
  if (view.data->sa_family == AF_INET) {
    const auto* const four = reinterpret_cast<const sockaddr_in*>(view.data);
    return {bytes_of(&four->sin_addr, 4), ntohs(four->sin_port)};
  }
  const auto* const six = reinterpret_cast<const sockaddr_in6*>(view.data);
  const std::string address = bytes_of(&six->sin6_addr, 16);
  return {IN6_IS_ADDR_V4MAPPED(&six->sin6_addr) ? address.substr(12) : address, ntohs(six->sin6_port),
          six->sin6_scope_id};
}

std::string endpoint::address_text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(family_of(address), address.data(), text.data(), text.size());
}

route find_route(const endpoint& server, const endpoint& local) {
  netlink_exchange exchange(RTM_GETROUTE, 0,
                            rtmsg{.rtm_family = family_of(server.address),
                                  .rtm_dst_len = static_cast<std::uint8_t>(8 * server.address.size()),
                                  .rtm_src_len = static_cast<std::uint8_t>(8 * local.address.size())});
  exchange.add(RTA_DST, server.address);
  if (!local.address.empty()) exchange.add(RTA_SRC, local.address);
  if (server.scope != 0) exchange.add(RTA_OIF, server.scope);
  route way{.failure = exchange.ask(), .source = local.address, .next_hop = server.address};
  if (way.failure != 0) return way;
  way.is_local = exchange.header().rtm_type == RTN_LOCAL;
  exchange.each([&](int type, const nlattr& attribute) {
    if (type == RTA_OIF) way.interface = mnl_attr_get_u32(&attribute);
    if (type == RTA_PREFSRC && local.address.empty()) way.source = payload_of(attribute);
    if (type == RTA_GATEWAY) way.next_hop = payload_of(attribute);
    // A next hop of the other IP version.
    if (type == RTA_VIA) way.next_hop = payload_of(attribute).substr(sizeof(rtvia));
    if (type == RTA_METRICS) way.mtu = mtu_among(attribute);
  });
  if (!way.is_local && way.source.size() != server.address.size()) way.failure = ENETUNREACH;
  return way;
}

neighbour find_neighbour(const route& way) {
  netlink_exchange exchange(RTM_GETNEIGH, 0, neighbour_header(way, 0));
  exchange.add(NDA_DST, way.next_hop);
  neighbour found;
  if (exchange.ask() != 0) return found;
  const ndmsg& entry = exchange.header();
  found.is_fixed =
      (entry.ndm_state & (NUD_PERMANENT | NUD_NOARP)) != 0 || (entry.ndm_flags & NTF_EXT_LEARNED) != 0;
  exchange.each([&](int type, const nlattr& attribute) {
    if (type == NDA_LLADDR && mnl_attr_get_payload_len(&attribute) == 6)
      found.mac_address = payload_of(attribute);
    if (type == NDA_FLAGS_EXT && mnl_attr_get_u32(&attribute) != 0) found.is_fixed = true;
  });
  found.awaits_use = !found.is_fixed && (entry.ndm_state & ~(NUD_STALE | NUD_FAILED)) == 0;
  return found;
}

void use_neighbour(const route& way) {
  netlink_exchange exchange(RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_ACK, neighbour_header(way, NTF_USE));
  exchange.add(NDA_DST, way.next_hop);
  exchange.ask();
}

void probe_neighbour(const route& way) {
  ndmsg header = neighbour_header(way, 0);
  header.ndm_state = NUD_PROBE;
  netlink_exchange exchange(RTM_NEWNEIGH, NLM_F_ACK, header);
  exchange.add(NDA_DST, way.next_hop);
  exchange.ask();
}

void ping_neighbour(const route& way) {
  const auto send = [&](auto to, auto address, int protocol, std::uint8_t type) {
    way.next_hop.copy(reinterpret_cast<char*>(&(to.*address)), way.next_hop.size());
    const descriptor raw(::socket(family_of(way.next_hop), SOCK_RAW | SOCK_CLOEXEC, protocol));
    setsockopt(raw.get(), SOL_SOCKET, SO_BINDTOIFINDEX, &way.interface, sizeof way.interface);
    // The checksum is IPv4's. For IPv6 the kernel writes its own.
    const std::array<std::uint8_t, 8> echo{type, 0, 0xf7, 0xff};
    sendto(raw.get(), echo.data(), echo.size(), MSG_DONTWAIT, reinterpret_cast<const sockaddr*>(&to),
           sizeof to);
  };
  if (family_of(way.next_hop) == AF_INET) {
    send(sockaddr_in{.sin_family = AF_INET}, &sockaddr_in::sin_addr, IPPROTO_ICMP, ICMP_ECHO);
  } else {
    send(sockaddr_in6{.sin6_family = AF_INET6}, &sockaddr_in6::sin6_addr, IPPROTO_ICMPV6, ICMP6_ECHO_REQUEST);
  }
}

unsigned find_bridge_port(unsigned bridge, const std::string& mac_address) {
  netlink_exchange exchange(RTM_GETNEIGH, 0, ndmsg{.ndm_family = AF_BRIDGE});
  exchange.add(NDA_MASTER, bridge);
  exchange.add(NDA_LLADDR, mac_address);
  return exchange.ask() == 0 ? static_cast<unsigned>(exchange.header().ndm_ifindex) : 0;
}

}  // namespace cowrk::xdp
