#include "modules/xdp/attachment.hpp"

#include <bpf/libbpf.h>
#include <sys/socket.h>

#include <algorithm>
#include <map>

#include "modules/xdp/refusal.hpp"

namespace cowrk::xdp {
namespace {

struct attachment_registry {
  std::mutex guard;
  /// By the interface's index.
  std::map<unsigned, std::weak_ptr<attachment>> attached;
};

attachment_registry& registry() {
  static attachment_registry all;
  return all;
}

}  // namespace

device attachment::check(const endpoint& server, const endpoint& local) {
  // Our own messages say what went wrong, in one line.
  static const libbpf_print_fn_t silenced [[maybe_unused]] = libbpf_set_print(nullptr);
  const route way = find_route(server, local);
  if (way.failure != 0) {
    fail("--executor xdp finds no route to {}: {}; check 'ip route get {}'", server.address_text(),
         std::generic_category().message(way.failure), server.address_text());
  }
  if (way.is_local) {
    fail(
        "--executor xdp cannot reach {}, which is this machine's loopback; put the server on another machine "
        "or "
        "in a network namespace, or use --executor uring",
        server.address_text());
  }
  device interface = device::with_index(way.interface);
  if (!descriptor(::socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0))) refuse("open an AF_XDP socket", errno);
  const std::lock_guard lock(registry().guard);
  if (registry().attached[interface.index].expired()) require_no_program(interface);
  return interface;
}

std::shared_ptr<attachment> attachment::to(const device& interface) {
  const std::lock_guard lock(registry().guard);
  std::weak_ptr<attachment>& known = registry().attached[interface.index];
  std::shared_ptr<attachment> shared = known.lock();
  if (!shared) known = shared = std::make_shared<attachment>(interface);
  return shared;
}

attachment::attachment(device interface) : interface_(std::move(interface)), program_(interface_) {
  for (unsigned number = 0; number < interface_.receive_queues; ++number)
    queues_.emplace_back(interface_, number);
}

attachment::seat attachment::take_seat() {
  const std::lock_guard lock(guard_);
  seat taken;
  if (!free_seats_.empty()) {
    taken = std::move(free_seats_.back());
    free_seats_.pop_back();
    return taken;
  }
  if (threads_ == redirect_program::most_threads)
    fail("--executor xdp serves at most {} threads; use fewer", threads_);
  taken.thread = ++threads_;
  for (unsigned number = 0; number < queues_.size(); ++number)
    program_.add_socket(number, taken.thread,
                        taken.sockets.emplace_back(&queues_[number].add_socket())->fd());
  interface_.await_carrier();
  return taken;
}

void attachment::leave(seat left) {
  const std::lock_guard lock(guard_);
  free_seats_.push_back(std::move(left));
}

io::xdp::path_lookup attachment::find_path(const endpoint& server, const endpoint& local) {
  const route way = find_route(server, local);
  if (way.failure != 0) return {.failure = way.failure};
  if (way.is_local || way.interface != interface_.index) return {.failure = EXDEV};
  const neighbour next_hop = find_neighbour(way);
  if (next_hop.is != neighbour::state::known) {
    if (next_hop.is != neighbour::state::being_asked) ask_for_neighbour(way);
    return {.failure = next_hop.is == neighbour::state::failed ? EHOSTUNREACH : EAGAIN};
  }

  io::xdp::path made{.is_ipv6 = server.address.size() == 16, .server_port = server.port};
  (next_hop.mac_address + interface_.mac_address).copy(made.mac_addresses.data(), made.mac_addresses.size());
  (server.address + way.source).copy(made.ip_addresses.data(), made.ip_addresses.size());
  const std::size_t path_mtu = way.mtu != 0 ? std::min<std::size_t>(way.mtu, interface_.mtu) : interface_.mtu;
  made.mtu = static_cast<std::uint16_t>(std::min(path_mtu, io::xdp::link::largest_mtu));

  const std::lock_guard lock(guard_);
  for (const io::xdp::path& known : paths_) {
    if (known.addresses() == made.addresses() && known.server_port == made.server_port) return {&known};
  }
  if (paths_.size() == redirect_program::most_paths) return {.failure = E2BIG};
  made.number = static_cast<std::uint32_t>(paths_.size());
  ports_.emplace_back(kernel_ports_, program_.add_path(made));
  return {&paths_.emplace_back(made)};
}

std::uint16_t attachment::take_port(const io::xdp::path& way, std::uint8_t thread) {
  const std::lock_guard lock(guard_);
  return ports_[way.number].take(thread);
}

void attachment::give_back_port(const io::xdp::path& way, std::uint16_t port) {
  const std::lock_guard lock(guard_);
  ports_[way.number].give_back(port);
}

}  // namespace cowrk::xdp
