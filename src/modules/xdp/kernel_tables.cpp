#include "modules/xdp/kernel_tables.hpp"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>

#include <cstring>
#include <memory>
#include <optional>

#include "modules/xdp/refusal.hpp"

namespace cowrk::xdp {
namespace {

std::uint8_t family_of(const std::string& address) { return address.size() == 4 ? AF_INET : AF_INET6; }

std::string bytes_of(const void* start, std::size_t size) { return {static_cast<const char*>(start), size}; }
std::string payload_of(const nlattr& attribute) {
  return bytes_of(mnl_attr_get_payload(&attribute), mnl_attr_get_payload_len(&attribute));
}

template <class Visit>
void each_attribute(const void* start, const void* end, Visit visit) {
  const auto size = static_cast<std::size_t>(static_cast<const char*>(end) - static_cast<const char*>(start));
  const auto call = [](const nlattr* attribute, void* visitor) {
    (*static_cast<Visit*>(visitor))(mnl_attr_get_type(attribute), *attribute);
    return MNL_CB_OK;
  };
  mnl_attr_parse_payload(start, size, call, &visit);
}

/// One question to the kernel. The answer takes its place, and has the same kind of `Header`.
template <class Header>
class netlink_exchange {
 public:
  netlink_exchange(std::uint16_t type, unsigned flags, const Header& own) {
    message_->nlmsg_type = type;
    message_->nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | flags);
    *static_cast<Header*>(mnl_nlmsg_put_extra_header(message_, sizeof own)) = own;
  }

  void add(std::uint16_t type, const std::string& bytes) {
    mnl_attr_put(message_, type, bytes.size(), bytes.data());
  }
  void add(std::uint16_t type, std::uint32_t number) { mnl_attr_put_u32(message_, type, number); }

  /// Returns 0 or an errno value.
  int ask() {
    const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> kernel(
        mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC), mnl_socket_close);
    if (!kernel || mnl_socket_sendto(kernel.get(), message_, message_->nlmsg_len) < 0 ||
        mnl_socket_recvfrom(kernel.get(), buffer_.data(), buffer_.size()) < 0)
      return errno;
    if (message_->nlmsg_type != NLMSG_ERROR) return 0;
    return -static_cast<const nlmsgerr*>(mnl_nlmsg_get_payload(message_))->error;
  }

  [[nodiscard]] const Header& header() const {
    return *static_cast<const Header*>(mnl_nlmsg_get_payload(message_));
  }
  template <class Visit>
  void each(Visit visit) const {
    each_attribute(mnl_nlmsg_get_payload_offset(message_, sizeof(Header)),
                   mnl_nlmsg_get_payload_tail(message_), visit);
  }

 private:
  alignas(nlmsghdr) std::array<char, 8192> buffer_{};
  nlmsghdr* message_ = mnl_nlmsg_put_header(buffer_.data());
};

unsigned mtu_among(const nlattr& metrics) {
  unsigned mtu = 0;
  const auto* const start = static_cast<const char*>(mnl_attr_get_payload(&metrics));
  each_attribute(start, start + mnl_attr_get_payload_len(&metrics), [&](int type, const nlattr& metric) {
    if (type == RTAX_MTU) mtu = mnl_attr_get_u32(&metric);
  });
  return mtu;
}

ndmsg neighbour_header(const route& way, std::uint8_t flags) {
  return {.ndm_family = family_of(way.next_hop),
          .ndm_ifindex = static_cast<int>(way.interface),
          .ndm_flags = flags};
}

struct link_counters {
  rtnl_link_stats64 counts{};
  std::uint32_t peer = 0;
  std::optional<std::uint32_t> peer_namespace;
};

link_counters counters_of(std::uint32_t interface, std::optional<std::uint32_t> in_namespace) {
  netlink_exchange exchange(RTM_GETLINK, 0, ifinfomsg{.ifi_index = static_cast<int>(interface)});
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
  exchange.each([&](int type, const nlattr& attribute) {
    if (type == NDA_LLADDR) found.mac_address = payload_of(attribute);
  });
  if ((exchange.header().ndm_state & NUD_INCOMPLETE) != 0) found.is = neighbour::state::being_asked;
  if ((exchange.header().ndm_state & NUD_FAILED) != 0) found.is = neighbour::state::failed;
  if (found.mac_address.size() == 6) found.is = neighbour::state::known;
  return found;
}

void ask_for_neighbour(const route& way) {
  netlink_exchange exchange(RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_ACK, neighbour_header(way, NTF_USE));
  exchange.add(NDA_DST, way.next_hop);
  exchange.ask();
}

std::uint64_t frames_missed_by(unsigned interface, bool is_veth) {
  const link_counters own = counters_of(interface, std::nullopt);
  if (is_veth) return counters_of(own.peer, own.peer_namespace).counts.tx_dropped;
  return own.counts.rx_missed_errors + own.counts.rx_fifo_errors + own.counts.rx_over_errors;
}

}  // namespace cowrk::xdp
