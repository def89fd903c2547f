#include "fuzz/packets.hpp"

#include "core/assert.hpp"
#include "core/big_endian.hpp"
#include "sim/tcp/rig.hpp"

namespace cowrk::test {
namespace {

std::string_view take_bytes(std::string_view& input, std::size_t size) {
  const std::string_view bytes = input.substr(0, size);
  input.remove_prefix(bytes.size());
  return bytes;
}

std::uint32_t take_number(std::string_view& input, std::size_t size) {
  return static_cast<std::uint32_t>(from_big_endian(take_bytes(input, size)));
}

/// Its numbers lie near those that the connection expects, and its checksums are right.
sim::tcp::packet take_packet(std::string_view& input, const io::xdp::tcp_connection& to) {
  const auto near = [&](std::uint32_t base) {
    return base + static_cast<std::uint32_t>(static_cast<std::int16_t>(take_number(input, 2)));
  };
  sim::tcp::packet made{to.port, near(to.rcv_nxt), near(to.snd_max), take_number(input, 1),
                        static_cast<std::uint16_t>(take_number(input, 2))};
  const std::size_t options_size = std::size_t{4} * (take_number(input, 1) % 11);
  made.options = take_bytes(input, options_size);
  made.options.resize(options_size);
  made.payload.assign(take_number(input, 2) % 1461, 'x');
  return made;
}

}  // namespace

void fuzz_packets(std::string_view input) {
  sim::tcp::rig client(input.size() % 2 == 0);
  io::xdp::tcp_connection* connection = &client.connect(UINT32_MAX - 100);
  client.output();
  client.hear(input);
  for (bool is_closed = false; !input.empty() && client.stack.live_connections() > 0;) {
    const std::uint32_t action = take_number(input, 1) % 16;
    const bool is_usable = !is_closed && connection->state == io::xdp::tcp_connection::phase::established;
    if (action == 1 && is_usable && !connection->output_ended)
      client.stack.send(*connection, std::string(take_number(input, 2), 'y'));
    if (action == 2 && is_usable) client.stack.consume(*connection, connection->unread.size());
    if (action == 3 && is_usable) client.stack.end_output(*connection);
    if (action == 4 && !std::exchange(is_closed, true)) client.stack.close(*connection);
    if (action == 5 && client.stack.next_timer() != never) client.advance_to(client.stack.next_timer());
    if (action == 0 || action > 5) client.hear(take_packet(input, *connection));
    // It must come to rest, and hold no more than its window.
    COWRK_ASSERT(client.output(10000).size() < 10000 && connection->unread.size() <= 2 * 65536);
  }
  client.stack.reset_all();
  client.output();
  COWRK_ASSERT(client.ports_in_use.empty());
}

}  // namespace cowrk::test
