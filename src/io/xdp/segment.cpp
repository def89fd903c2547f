#include "io/xdp/segment.hpp"

#include <arpa/inet.h>
#include <net/ethernet.h>

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <algorithm>
#include <cerrno>
#include <cstring>

namespace cowrk::io::xdp {
namespace {

constexpr std::size_t ethernet_size = 14;
constexpr std::size_t ipv4_size = 20;
constexpr std::size_t ipv6_size = 40;
constexpr std::size_t tcp_size = 20;
constexpr char hop_limit = 64;

template <class Word>
Word load(const char* at) {
  Word word{};
  std::memcpy(&word, at, sizeof word);
  return word;
}
template <class Word>
void store(char* at, Word word) {
  std::memcpy(at, &word, sizeof word);
}
std::uint16_t load16(const char* at) { return ntohs(load<std::uint16_t>(at)); }
void store16(char* at, std::size_t value) { store(at, htons(static_cast<std::uint16_t>(value))); }

/// Adds to an Internet checksum. It works in the machine's own byte order, as RFC 1071 allows.
std::uint64_t add_bytes(std::uint64_t sum, std::string_view bytes) {
  const char* at = bytes.data();
  std::size_t left = bytes.size();
  for (; left >= 8; left -= 8, at += 8) {
    const auto word = load<std::uint64_t>(at);
    sum += (word >> 32U) + (word & UINT32_MAX);
  }
  for (; left >= 2; left -= 2, at += 2) sum += load<std::uint16_t>(at);
  if (left > 0) sum += htons(static_cast<std::uint16_t>(load<std::uint8_t>(at) << 8U));
  return sum;
}

std::uint16_t fold(std::uint64_t sum) {
  sum = (sum >> 32U) + (sum & UINT32_MAX);
  for (int round = 0; round < 3; ++round) sum = (sum >> 16U) + (sum & UINT16_MAX);
  return static_cast<std::uint16_t>(sum);
}

std::uint64_t pseudo_header_sum(std::string_view addresses, std::size_t size) {
  return add_bytes(std::uint64_t{htons(IPPROTO_TCP)} + htons(static_cast<std::uint16_t>(size)), addresses);
}

/// The TCP part of the frame, or nothing.
std::string_view open_packet(std::string_view frame, std::string_view& addresses) {
  if (frame.size() < ethernet_size + ipv4_size + tcp_size) return {};
  const char* const ip = frame.data() + ethernet_size;
  const std::size_t room = frame.size() - ethernet_size;
  const std::uint16_t type = load16(ip - 2);
  if (type == ETHERTYPE_IPV6) {
    const std::size_t size = load16(ip + 4);
    if (ip[6] != IPPROTO_TCP || ipv6_size + size > room) return {};
    addresses = {ip + 8, 32};
    return {ip + ipv6_size, size};
  }
  const std::size_t size = load16(ip + 2);
  const bool is_fragment = (load16(ip + 6) & 0x3fffU) != 0;
  if (type != ETHERTYPE_IP || ip[0] != 0x45 || ip[9] != IPPROTO_TCP || is_fragment) return {};
  if (size < ipv4_size || size > room || fold(add_bytes(0, {ip, ipv4_size})) != UINT16_MAX) return {};
  addresses = {ip + 12, 8};
  return {ip + ipv4_size, size - ipv4_size};
}

/// Returns where the TCP header goes.
char* write_packet_head(char* frame, const path& way, std::size_t segment_size) {
  std::memcpy(frame, way.mac_addresses.data(), way.mac_addresses.size());
  char* const ip = frame + ethernet_size;
  const char* const server = way.ip_addresses.data();
  store16(ip - 2, way.is_ipv6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP);
  if (way.is_ipv6) {
    store(ip, htonl(0x60000000));
    store16(ip + 4, segment_size);
    ip[6] = IPPROTO_TCP;
    ip[7] = hop_limit;
    std::memcpy(ip + 8, server + 16, 16);
    std::memcpy(ip + 24, server, 16);
    return ip + ipv6_size;
  }
  constexpr std::uint32_t dont_fragment = 0x4000;
  const std::array<std::uint32_t, 5> words{
      htonl(static_cast<std::uint32_t>(0x45000000 + ipv4_size + segment_size)), htonl(dont_fragment),
      htonl(hop_limit << 24U | IPPROTO_TCP << 16U), load<std::uint32_t>(server + 4),
      load<std::uint32_t>(server)};
  std::memcpy(ip, words.data(), ipv4_size);
  const std::uint64_t sum = std::uint64_t{words[0]} + words[1] + words[2] + words[3] + words[4];
  store(ip + 10, static_cast<std::uint16_t>(~fold(sum)));
  return ip + ipv4_size;
}

}  // namespace

bool parse_segment(std::string_view frame, segment& into) {
  const std::string_view bytes = open_packet(frame, into.addresses);
  if (bytes.size() < tcp_size) return false;
  const char* const tcp = bytes.data();
  const std::size_t head_size = std::size_t{4} * (load<std::uint8_t>(tcp + 12) >> 4U);
  if (head_size < tcp_size || head_size > bytes.size()) return false;
  // A sender on this machine leaves the checksum for a card to finish, and a virtual link has no card. The
  // field then holds the sum of the pseudo-header alone.
  const std::uint64_t pseudo_header = pseudo_header_sum(into.addresses, bytes.size());
  if (load<std::uint16_t>(tcp + 16) != fold(pseudo_header) &&
      fold(add_bytes(pseudo_header, bytes)) != UINT16_MAX)
    return false;

  into.server_port = load16(tcp);
  into.local_port = load16(tcp + 2);
  into.seq = ntohl(load<std::uint32_t>(tcp + 4));
  into.acknowledged = ntohl(load<std::uint32_t>(tcp + 8));
  into.flags = load<std::uint8_t>(tcp + 13);
  into.window = load16(tcp + 14);
  into.options = {tcp + tcp_size, head_size - tcp_size};
  into.payload = {tcp + head_size, bytes.size() - head_size};
  return true;
}

std::optional<delivery_failure> parse_delivery_failure(std::string_view frame) {
  constexpr std::size_t icmp_size = 8;
  const bool is_ipv6 = frame.size() >= ethernet_size && load16(&frame[12]) == ETHERTYPE_IPV6;
  const std::size_t ip_size = is_ipv6 ? ipv6_size : ipv4_size;
  // It quotes the IP header, and at least the ports and the sequence number.
  if (frame.size() < ethernet_size + 2 * ip_size + icmp_size + 8) return std::nullopt;
  const char* const ip = &frame[ethernet_size];
  const char* const icmp = ip + ip_size;
  const char* const tcp = icmp + icmp_size + ip_size;
  if (is_ipv6 ? ip[6] != IPPROTO_ICMPV6 : ip[9] != IPPROTO_ICMP) return std::nullopt;

  const std::size_t half = is_ipv6 ? 16 : 4;
  delivery_failure found{
      {},           2 * half,        load16(tcp), load16(tcp + 2), ntohl(load<std::uint32_t>(tcp + 4)),
      EHOSTUNREACH, load16(icmp + 6)};
  std::rotate_copy(tcp - 2 * half, tcp - half, tcp, found.addresses.begin());
  if (icmp[1] == 0) found.cause = ENETUNREACH;
  if (icmp[1] == (is_ipv6 ? ICMP6_DST_UNREACH_NOPORT : ICMP_PORT_UNREACH)) found.cause = ECONNREFUSED;
  if (is_ipv6 ? icmp[0] == ICMP6_PACKET_TOO_BIG : icmp[1] == ICMP_FRAG_NEEDED) found.cause = EMSGSIZE;
  return found;
}

tcp_options parse_options(std::string_view bytes) {
  tcp_options found;
  while (bytes.size() >= 2 && bytes[0] != tcp_options::end) {
    if (bytes[0] == tcp_options::padding) {
      bytes.remove_prefix(1);
      continue;
    }
    const std::size_t size = load<std::uint8_t>(&bytes[1]);
    if (size < 2 || size > bytes.size()) break;
    if (bytes[0] == tcp_options::mss && size == 4) found.largest_segment = load16(&bytes[2]);
    if (bytes[0] == tcp_options::window_scale && size == 3)
      found.window_shift = std::min<std::uint8_t>(load<std::uint8_t>(&bytes[2]), 14);
    if (bytes[0] == tcp_options::sack_permitted) found.permits_sack = true;
    if (bytes[0] == tcp_options::sack) found.has_sack_blocks = true;
    bytes.remove_prefix(size);
  }
  return found;
}

std::size_t write_segment(char* frame, const path& way, const tcp_header& header, std::string_view payload) {
  const std::size_t head_size = tcp_size + header.options.size();
  const std::size_t size = head_size + payload.size();
  char* const tcp = write_packet_head(frame, way, size);
  const std::array<std::uint32_t, 5> words{htonl(std::uint32_t{header.local_port} << 16U | way.server_port),
                                           htonl(header.seq), htonl(header.acknowledged),
                                           htonl(static_cast<std::uint32_t>(head_size) << 26U |
                                                 std::uint32_t{header.flags} << 16U | header.window),
                                           0};
  std::memcpy(tcp, words.data(), tcp_size);
  std::copy(header.options.begin(), header.options.end(), tcp + tcp_size);
  std::copy(payload.begin(), payload.end(), tcp + head_size);
  const std::uint64_t sum =
      pseudo_header_sum(way.addresses(), size) + words[0] + words[1] + words[2] + words[3];
  store(tcp + 16, static_cast<std::uint16_t>(~fold(add_bytes(add_bytes(sum, header.options), payload))));
  return static_cast<std::size_t>(tcp - frame) + size;
}

}  // namespace cowrk::io::xdp
