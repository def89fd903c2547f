// packet-server DEVICE BODY-BYTES answers every TCP segment that has data with one HTTP response. It keeps no
// state, so it is faster than any client, and is of use only on a link that loses nothing.

#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <net/if.h>

#include <cstring>

#include "io/xdp/segment.hpp"
#include "modules/xdp/bpf_assembler.hpp"
#include "modules/xdp/queue.hpp"
#include "modules/xdp/refusal.hpp"

namespace cowrk::xdp {
namespace {

using io::xdp::tcp_header;

/// Sends IPv4 to the socket, and leaves ARP to the kernel.
void redirect_to(const device& interface, int socket) {
  using enum bpf_assembler::reg;
  const int map = require(bpf_map_create(BPF_MAP_TYPE_XSKMAP, nullptr, 4, 4, 1, nullptr), "make a map");
  const int first = 0;
  require(bpf_map_update_elem(map, &first, &socket, BPF_ANY), "fill the map");
  constexpr bpf_assembler::label pass = 0;
  bpf_assembler code;
  code.load(BPF_W, r2, r1, offsetof(xdp_md, data));
  code.load(BPF_W, r3, r1, offsetof(xdp_md, data_end));
  code.point(r4, r2, 14);
  code.jump_if(r4, BPF_JGT, r3, pass);
  code.load(BPF_H, r4, r2, 12);
  code.jump_if(r4, BPF_JNE, htons(0x0800), pass);
  code.load_map(r1, map);
  code.apply(BPF_MOV, r2, 0);
  code.apply(BPF_MOV, r3, XDP_PASS);
  code.call(BPF_FUNC_redirect_map);
  code.exit();
  code.place(pass);
  code.apply(BPF_MOV, r0, XDP_PASS);
  code.exit();
  const int program = require(
      bpf_prog_load(BPF_PROG_TYPE_XDP, nullptr, "MIT", code.code().data(), code.code().size(), nullptr),
      "load");
  require(bpf_link_create(program, static_cast<int>(interface.index), BPF_XDP, nullptr), "attach");
}

/// Returns the size of the answer, or zero for none.
std::size_t answer(std::string_view frame, std::string_view response, char* into) {
  io::xdp::segment in;
  if (!parse_segment(frame, in) || in.has(tcp_header::rst)) return 0;
  io::xdp::path back{.server_port = in.server_port};
  frame.copy(back.mac_addresses.data(), 6, 6);
  frame.copy(&back.mac_addresses[6], 6);
  in.addresses.copy(back.ip_addresses.data(), 8);
  tcp_header out{in.local_port, in.acknowledged, in.seq + static_cast<std::uint32_t>(in.payload.size()),
                 tcp_header::ack, UINT16_MAX};
  if (in.has(tcp_header::syn)) {
    out.flags |= tcp_header::syn;
    ++out.acknowledged;
  } else if (in.has(tcp_header::fin)) {
    out.flags = tcp_header::rst;
  } else if (in.payload.empty()) {
    return 0;
  }
  return write_segment(into, back, out, out.flags == tcp_header::ack ? response : std::string_view());
}

[[noreturn]] void serve(const char* name, std::size_t body_size) {
  const std::string response = fmt::format(
      "HTTP/1.1 200 OK\r\nServer: packets\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n\r\n{}",
      body_size, std::string(body_size, 'x'));
  const device interface = device::with_index(if_nametoindex(name));
  queue frames(interface, 0);
  queue_socket& socket = frames.add_socket();
  redirect_to(interface, socket.fd());
  std::vector<std::uint64_t> free;
  std::vector<std::uint64_t> read;
  for (std::uint32_t place = 0;; read.clear()) {
    const std::uint32_t count = xsk_ring_cons__peek(&socket.incoming, 64, &place);
    if (count == 0) continue;
    while (free.size() < count) frames.take_free(free, count);
    for (std::uint32_t i = 0; i < count; ++i) {
      const xdp_desc in = *xsk_ring_cons__rx_desc(&socket.incoming, place + i);
      read.push_back(in.addr - in.addr % queue::frame_size);
      const std::size_t size = answer({frames.frame(in.addr), in.len}, response, frames.frame(free.back()));
      std::uint32_t slot = 0;
      if (size == 0 || xsk_ring_prod__reserve(&socket.outgoing, 1, &slot) == 0) continue;
      *xsk_ring_prod__tx_desc(&socket.outgoing, slot) = {free.back(), static_cast<std::uint32_t>(size), 0};
      xsk_ring_prod__submit(&socket.outgoing, 1);
      free.pop_back();
    }
    xsk_ring_cons__release(&socket.incoming, count);
    frames.refill(read);
    while (xsk_prod_nb_free(&socket.outgoing, queue::send_ring_size) < queue::send_ring_size)
      sendto(socket.fd(), nullptr, 0, MSG_DONTWAIT, nullptr, 0);
  }
}

}  // namespace
}  // namespace cowrk::xdp

// NOLINTNEXTLINE(bugprone-exception-escape): the message of what escapes is all that a benchmark needs.
int main(int argc, char** argv) {
  if (argc == 3) cowrk::xdp::serve(argv[1], std::min(std::stoul(argv[2]), 1300UL));
  fmt::print(stderr, "usage: packet-server DEVICE BODY-BYTES\n");
  return 2;
}
