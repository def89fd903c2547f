#include "modules/xdp/redirect_program.hpp"

#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_link.h>
#include <net/ethernet.h>
#include <sys/mman.h>

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <array>
#include <cstring>

#include "modules/xdp/bpf_assembler.hpp"
#include "modules/xdp/drivers.hpp"
#include "modules/xdp/refusal.hpp"

namespace cowrk::xdp {
namespace {

using enum bpf_assembler::reg;

constexpr std::size_t ports = 65536;
constexpr std::size_t owners_size = redirect_program::most_paths * ports;
constexpr unsigned sockets_per_queue = redirect_program::most_threads + 1;
/// A flow is a packet's addresses and ports, as a server sends them. A path's key is that without the local
/// port, padded with zeros. Both are built on the stack.
constexpr int key_size = 40;
constexpr int key_at = -key_size;
constexpr int flow_at = -2 * key_size;

enum label : std::uint8_t { in_icmp, in_ipv6, in_icmpv6, find_owner, redirect, on_card, pass };

/// With the frame in r7 and its end in r2.
void require_size(bpf_assembler& code, int size) {
  code.point(r3, r7, size);
  code.jump_if(r3, BPF_JGT, r2, pass);
}

void require_byte(bpf_assembler& code, int offset, int value) {
  code.load(BPF_B, r3, r7, offset);
  code.jump_if(r3, BPF_JNE, value, pass);
}

/// From the packet whose addresses start at `offset`: the server's, or one of ours that an error quotes.
/// It leaves the flow's size in r8, and the local port in r9.
void read_flow(bpf_assembler& code, int offset, int address_size, bool is_ours) {
  const auto copy = [&](int size, int from, int to) {
    code.load(size, r9, r7, offset + from);
    code.store(size, stack, flow_at + to, r9);
    if (to <= 2 * address_size) code.store(size, stack, key_at + to, r9);
  };
  const int both = 2 * address_size;
  for (int at = 0; at < both; at += 4) copy(BPF_W, is_ours ? (at + address_size) % both : at, at);
  copy(BPF_H, both + (is_ours ? 2 : 0), both);
  copy(BPF_H, both + (is_ours ? 0 : 2), both + 2);
  code.apply(BPF_MOV, r8, both + 4);
  code.jump(find_owner);
}

/// Passes all but TCP, and the errors of ICMP about it. IPv4 may have no options and be no fragment.
void classify(bpf_assembler& code) {
  require_size(code, 54);
  code.load(BPF_H, r3, r7, 12);
  code.jump_if(r3, BPF_JEQ, htons(ETHERTYPE_IPV6), in_ipv6);
  code.jump_if(r3, BPF_JNE, htons(ETHERTYPE_IP), pass);
  require_byte(code, 14, 0x45);
  code.load(BPF_H, r3, r7, 20);
  code.jump_if(r3, BPF_JSET, htons(0x3fff), pass);
  code.load(BPF_B, r3, r7, 23);
  code.jump_if(r3, BPF_JEQ, IPPROTO_ICMP, in_icmp);
  code.jump_if(r3, BPF_JNE, IPPROTO_TCP, pass);
  read_flow(code, 26, 4, false);

  code.place(in_icmp);
  require_size(code, 70);
  require_byte(code, 34, ICMP_DEST_UNREACH);
  require_byte(code, 42, 0x45);
  require_byte(code, 51, IPPROTO_TCP);
  read_flow(code, 54, 4, true);

  code.place(in_ipv6);
  require_size(code, 74);
  code.load(BPF_B, r3, r7, 20);
  code.jump_if(r3, BPF_JEQ, IPPROTO_ICMPV6, in_icmpv6);
  code.jump_if(r3, BPF_JNE, IPPROTO_TCP, pass);
  read_flow(code, 22, 16, false);

  code.place(in_icmpv6);
  require_size(code, 110);
  code.load(BPF_B, r3, r7, 54);
  code.jump_if(r3, BPF_JGT, ICMP6_PACKET_TOO_BIG, pass);
  require_byte(code, 68, IPPROTO_TCP);
  read_flow(code, 70, 16, true);
}

/// Takes the key's address in r2, and leaves the value's in r0.
void look_up(bpf_assembler& code, int map) {
  code.load_map(r1, map);
  code.call(BPF_FUNC_map_lookup_elem);
  code.jump_if(r0, BPF_JEQ, 0, pass);
}

/// Leaves the number of the frame's queue in r2.
void find_queue(bpf_assembler& code, const std::vector<device>& cards) {
  code.load(BPF_W, r2, r6, offsetof(xdp_md, rx_queue_index));
  if (cards.size() == 1) return;
  code.load(BPF_W, r3, r6, offsetof(xdp_md, ingress_ifindex));
  for (const device& card : cards) {
    code.jump_if(r3, BPF_JEQ, static_cast<int>(card.index), on_card);
    code.apply(BPF_ADD, r2, static_cast<int>(card.receive_queues));
  }
  code.jump(pass);
  code.place(on_card);
}

bpf_assembler assemble(int paths, int owners, int sockets, const std::vector<device>& cards) {
  bpf_assembler code;
  code.apply(BPF_MOV, r6, r1);
  code.load(BPF_W, r7, r6, offsetof(xdp_md, data));
  code.load(BPF_W, r2, r6, offsetof(xdp_md, data_end));
  code.apply(BPF_MOV, r3, 0);
  for (int at = flow_at; at < 0; at += 8) code.store(BPF_DW, stack, at, r3);
  classify(code);

  code.place(find_owner);
  code.point(r2, stack, key_at);
  look_up(code, paths);
  code.apply(BPF_MOV, r2, r0);
  look_up(code, owners);
  code.from_network_order16(r9);
  code.apply(BPF_AND, r9, UINT16_MAX);
  code.apply(BPF_ADD, r0, r9);
  code.load(BPF_B, r9, r0, 0);
  code.jump_if(r9, BPF_JEQ, 0, pass);

  // Another program may have taken the same port since the run began, and its connection wins.
  code.apply(BPF_MOV, r1, r6);
  code.point(r2, stack, flow_at);
  code.apply(BPF_MOV, r3, r8);
  code.apply(BPF_MOV, r4, static_cast<int>(BPF_F_CURRENT_NETNS));
  code.apply(BPF_MOV, r5, 0);
  code.call(BPF_FUNC_sk_lookup_tcp);
  code.jump_if(r0, BPF_JEQ, 0, redirect);
  code.load(BPF_W, r8, r0, offsetof(bpf_sock, state));
  code.apply(BPF_MOV, r1, r0);
  code.call(BPF_FUNC_sk_release);
  code.jump_if(r8, BPF_JNE, BPF_TCP_LISTEN, pass);

  code.place(redirect);
  find_queue(code, cards);
  code.apply(BPF_MUL, r2, sockets_per_queue);
  code.apply(BPF_ADD, r2, r9);
  code.load_map(r1, sockets);
  code.apply(BPF_MOV, r3, XDP_PASS);
  code.call(BPF_FUNC_redirect_map);
  code.exit();

  code.place(pass);
  code.apply(BPF_MOV, r0, XDP_PASS);
  code.exit();
  return code;
}

descriptor make_map(bpf_map_type type, unsigned size_of_key, unsigned size_of_value, unsigned entries,
                    unsigned flags = 0) {
  const bpf_map_create_opts options{.sz = sizeof options, .map_flags = flags};
  return descriptor(require(bpf_map_create(type, "cowrk", size_of_key, size_of_value, entries, &options),
                            "make a BPF map"));
}

unsigned queues_of(const std::vector<device>& cards) {
  unsigned count = 0;
  for (const device& card : cards) count += card.receive_queues;
  return count;
}

std::array<char, key_size> key_of(const io::xdp::path& way) {
  std::array<char, key_size> key{};
  const std::size_t size = way.addresses().copy(key.data(), key.size());
  const std::uint16_t port = htons(way.server_port);
  std::memcpy(&key[size], &port, sizeof port);
  return key;
}

}  // namespace

void require_no_program(const device& interface) {
  bpf_xdp_query_opts found{};
  found.sz = sizeof found;
  require(bpf_xdp_query(static_cast<int>(interface.index), 0, &found), "ask about the interface");
  if (found.attach_mode == XDP_ATTACHED_NONE) return;
  fail(
      "--executor xdp: {0} already has an XDP program; one process can serve it, so use -t in place of more "
      "ranks, or remove the program with 'ip link set {0} xdp off', or use --executor uring",
      interface.name);
}

redirect_program::redirect_program(const std::vector<device>& cards)
    : paths_(make_map(BPF_MAP_TYPE_HASH, key_size, 4, most_paths)),
      owners_(make_map(BPF_MAP_TYPE_ARRAY, 4, ports, most_paths, BPF_F_MMAPABLE)),
      sockets_(make_map(BPF_MAP_TYPE_XSKMAP, 4, 4, queues_of(cards) * sockets_per_queue)) {
  void* const memory = mmap(nullptr, owners_size, PROT_READ | PROT_WRITE, MAP_SHARED, owners_.get(), 0);
  if (memory == MAP_FAILED) refuse("map its table of ports", errno);
  mapped_owners_.reset(static_cast<std::uint8_t*>(memory));
  const bpf_assembler source = assemble(paths_.get(), owners_.get(), sockets_.get(), cards);
  program_ = descriptor(require(
      bpf_prog_load(BPF_PROG_TYPE_XDP, "cowrk", "MIT", source.code().data(), source.code().size(), nullptr),
      "load its BPF program"));
}

void redirect_program::attach_to(const device& card) {
  bpf_link_create_opts options{};
  options.sz = sizeof options;
  options.flags = XDP_FLAGS_DRV_MODE;
  const int link = bpf_link_create(program_.get(), static_cast<int>(card.index), BPF_XDP, &options);
  if (link < 0) {
    require_no_program(card);
    if (link == -EPERM) refuse("attach its program", EPERM);
    throw setup_error(explain_refused_program(card, -link));
  }
  attachments_.emplace_back(link);
}

void redirect_program::unmap::operator()(std::uint8_t* memory) const noexcept { munmap(memory, owners_size); }

std::span<std::uint8_t> redirect_program::add_path(const io::xdp::path& way) {
  require(bpf_map_update_elem(paths_.get(), key_of(way).data(), &way.number, BPF_ANY),
          "add a server to its BPF map");
  return {mapped_owners_.get() + way.number * ports, ports};
}

void redirect_program::remove_path(const io::xdp::path& way) {
  bpf_map_delete_elem(paths_.get(), key_of(way).data());
}

void redirect_program::add_socket(unsigned queue, std::uint8_t thread, int socket) {
  const unsigned key = queue * sockets_per_queue + thread;
  require(bpf_map_update_elem(sockets_.get(), &key, &socket, BPF_ANY), "add a socket to its BPF map");
}

}  // namespace cowrk::xdp
