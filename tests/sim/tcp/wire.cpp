#include "sim/tcp/wire.hpp"

#include "core/big_endian.hpp"

namespace cowrk::sim::tcp {
namespace {

std::string number(std::uint64_t value, unsigned size) {
  std::string bytes;
  append_big_endian(bytes, value, size);
  return bytes;
}

std::string checksum_of(std::string_view head, std::string_view rest = {}) {
  std::uint32_t sum = 0;
  for (const std::string_view part : {head, rest}) {
    const auto* const bytes = reinterpret_cast<const unsigned char*>(part.data());
    const std::size_t size = part.size();
    for (std::size_t i = 0; i < size; ++i) sum += i % 2 == 0 ? bytes[i] * 256U : bytes[i];
  }
  while (sum > UINT16_MAX) sum = (sum & UINT16_MAX) + (sum >> 16U);
  return number(~sum, 2);
}

std::string segment_checksum(const io::xdp::path& way, std::string_view segment) {
  return checksum_of(std::string(way.addresses()) + number(6, 2) + number(segment.size(), 2), segment);
}

/// The Ethernet type and the IP header.
std::string packet_head(bool is_ipv6, const std::string& addresses, std::size_t size) {
  if (is_ipv6) return number(0x86dd60000000, 6) + number(size, 2) + number(0x0640, 2) + addresses;
  std::string ip = number(0x4500, 2) + number(20 + size, 2) + number(0x0000400040060000, 8) + addresses;
  return number(0x0800, 2) + ip.replace(10, 2, checksum_of(ip));
}

}  // namespace

std::string frame_to_client(const io::xdp::path& way, const packet& out) {
  std::string segment = number(way.server_port, 2) + number(out.client_port, 2) + number(out.seq, 4) +
                        number(out.acknowledged, 4) + number((20 + out.options.size()) * 4, 1) +
                        number(out.flags, 1) + number(out.window, 2) + number(0, 4) + out.options +
                        out.payload;
  segment.replace(16, 2, segment_checksum(way, segment));
  std::string frame =
      std::string(12, 'm') + packet_head(way.is_ipv6, std::string(way.addresses()), segment.size()) + segment;
  frame.resize(std::max<std::size_t>(frame.size(), 60), 'p');
  return frame;
}

bool has_unfinished_checksum(const io::xdp::path& way, std::string_view frame, std::size_t segment_size) {
  const std::uint64_t field = from_big_endian(frame.substr(way.is_ipv6 ? 70 : 50, 2));
  return segment_checksum(way, std::string(segment_size, '\0')) == number(~field, 2);
}

std::optional<packet> packet_from_client(const io::xdp::path& way, std::string_view frame) {
  const std::string addresses(way.addresses());
  const std::size_t half = addresses.size() / 2;
  const std::string_view segment = frame.substr(way.is_ipv6 ? 54 : 34);
  const std::string head =
      std::string(way.mac_addresses.data(), 12) +
      packet_head(way.is_ipv6, addresses.substr(half) + addresses.substr(0, half), segment.size());
  const auto field = [&](std::size_t at, std::size_t size) {
    return static_cast<std::uint32_t>(from_big_endian(segment.substr(at, size)));
  };
  if (!frame.starts_with(head) || frame.size() > 14U + way.mtu || field(2, 2) != way.server_port ||
      segment_checksum(way, segment) != number(0, 2))
    return std::nullopt;
  const std::size_t head_size = field(12, 1) / 4;
  return packet{static_cast<std::uint16_t>(field(0, 2)),
                field(4, 4),
                field(8, 4),
                field(13, 1),
                static_cast<std::uint16_t>(field(14, 2)),
                std::string(segment.substr(20, head_size - 20)),
                std::string(segment.substr(head_size))};
}

}  // namespace cowrk::sim::tcp
