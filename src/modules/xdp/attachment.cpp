#include "modules/xdp/attachment.hpp"

#include <bpf/libbpf.h>
#include <sys/socket.h>

#include <map>

#include "modules/xdp/kernel_links.hpp"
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

std::vector<card> layout_of(const device& interface) {
  std::vector<card> layout = cards_under(read_device_tree(interface.index));
  if (layout.empty()) fail("--executor xdp: no device under {} is up; check the link", interface.name);
  return layout;
}

std::vector<device> devices_of(const std::vector<card>& layout) {
  std::vector<device> found;
  found.reserve(layout.size());
  for (const card& each : layout) found.push_back(device::with_index(each.index));
  return found;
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
  if (!registry().attached[interface.index].expired()) return interface;
  require_no_program(interface);
  for (const device& each : devices_of(layout_of(interface))) require_no_program(each);
  return interface;
}

std::shared_ptr<attachment> attachment::to(const device& interface) {
  const std::lock_guard lock(registry().guard);
  std::weak_ptr<attachment>& known = registry().attached[interface.index];
  std::shared_ptr<attachment> shared = known.lock();
  if (!shared) known = shared = std::make_shared<attachment>(interface);
  return shared;
}

attachment::attachment(device interface)
    : interface_(std::move(interface)), layout_(layout_of(interface_)), cards_(devices_of(layout_)) {
  for (std::size_t i = 0; i < cards_.size(); ++i) {
    if (!layout_[i].inherits_program) program_.attach_to(cards_[i]);
    for (unsigned number = 0; number < cards_[i].receive_queues; ++number)
      queues_.emplace_back(cards_[i], number);
  }
  count_missed_frames();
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
  for (std::size_t i = 0; i < cards_.size(); ++i) {
    if (layout_[i].sends) cards_[i].await_carrier();
  }
  interface_.await_carrier();
  return taken;
}

void attachment::leave(seat left) {
  const std::lock_guard lock(guard_);
  free_seats_.push_back(std::move(left));
}

std::uint64_t attachment::count_missed_frames() {
  const std::lock_guard lock(counting_);
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < cards_.size(); ++i) sum += missed_by_card_[i].add(frames_missed_by(cards_[i]));
  return missed_ = sum;
}

}  // namespace cowrk::xdp
