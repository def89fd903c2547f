#include <cstring>

#include "core/in_use.hpp"
#include "io/checkpoint.hpp"
#include "loop/current_loop.hpp"
#include "loop/lookup.hpp"
#include "loop/udp_state.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

using detail::udp_state;

net::address destination_of(const std::string& to) {
  if (to.empty()) return {};
  const net::host_port place = net::parse_host_port(to);
  if (!net::is_numeric_host(place.host))
    fail("{} is no IP address and port; use connect_udp for a name", quote(to));
  return net::resolve(place.host, std::to_string(place.port)).front();
}

// NOLINTBEGIN(performance-unnecessary-value-param): the copies keep the state alive.

task<error> send_datagrams(std::shared_ptr<udp_state> own, std::vector<std::string> datagrams,
                           net::address to) {
  co_await io::checkpoint();
  if (!own) co_return errors::connection_closed;
  const in_use sending(own->is_sending, "two tasks send on one UDP socket at once; let one task send");
  const io::address_view destination = to.size > 0 ? to.view() : io::address_view();
  for (auto next = datagrams.begin(); next != datagrams.end();) {
    const std::size_t size = next->size();
    std::string alike = std::move(*next++);
    for (; size > 0 && next != datagrams.end() && next->size() == size; ++next) alike += *next;
    std::string_view rest = alike;
    do {
      if (!own->socket) co_return errors::connection_closed;
      const result<std::size_t> sent = co_await own->socket.send(rest, size, never, destination);
      if (!sent) co_return sent.error();
      rest.remove_prefix(*sent);
    } while (!rest.empty());
  }
  co_return error{};
}

task<result<datagram>> receive_datagram(std::shared_ptr<udp_state> own) {
  co_await io::checkpoint();
  if (!own || !own->socket) co_return errors::connection_closed;
  const in_use receiving(own->is_receiving,
                         "two tasks receive on one UDP socket at once; let one task receive");
  if (own->arrived.empty()) {
    const result<io::datagram_batch> batch = co_await own->socket.recv();
    if (!batch) co_return own->socket ? batch.error() : errors::connection_closed;
    batch->for_each([&](std::string_view bytes, io::address_view from) {
      net::address sender{.size = from.size};
      std::memcpy(&sender.storage, from.data, from.size);
      own->arrived.push_back({std::string(bytes), sender.text()});
    });
  }
  // Outside the block, so that the executor has its buffer back.
  co_await io::checkpoint();
  datagram first = std::move(own->arrived.front());
  own->arrived.pop_front();
  co_return first;
}

// NOLINTEND(performance-unnecessary-value-param)

task<result<udp_socket>> connect_datagrams(net::host_port server) {
  io::executor& loop = detail::current_loop();
  const std::vector<net::address> addresses = co_await detail::look_up(loop, std::move(server));
  if (addresses.empty()) co_return error("unreachable_host");
  result<io::datagram_socket> opened = io::datagram_socket::open(loop, addresses.front().family());
  if (!opened) co_return opened.error();
  const error failure = co_await opened->connect(addresses.front().view());
  if (failure) co_return failure;
  co_return udp_state::wrap(std::move(*opened));
}

}  // namespace

udp_socket udp_state::wrap(io::datagram_socket opened) {
  udp_socket made;
  made.state_ = std::make_shared<udp_state>();
  made.state_->kept_alive = opened.loop().weak_from_this().lock();
  if (!made.state_->kept_alive) opened.loop().close_after_run(*made.state_);
  made.state_->socket = std::move(opened);
  return made;
}

void udp_state::close_for_good() {
  if (!socket) return;
  socket.reset();
  socket.loop().finish_closes();
}

udp_socket::udp_socket() noexcept = default;
udp_socket::udp_socket(udp_socket&& other) noexcept = default;
udp_socket::~udp_socket() { close(); }

udp_socket& udp_socket::operator=(udp_socket&& other) noexcept {
  if (this == &other) return *this;
  close();
  state_ = std::move(other.state_);
  return *this;
}

std::string udp_socket::address() const {
  return state_ && state_->socket ? net::address::bound_to(state_->socket.fd()).text() : "";
}

task<error> udp_socket::send(std::string bytes, std::string to) {
  std::vector<std::string> one;
  one.push_back(std::move(bytes));
  return send_batch(std::move(one), std::move(to));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it is in the public API, like `send`.
task<error> udp_socket::send_batch(std::vector<std::string> datagrams, std::string to) {
  return send_datagrams(state_, std::move(datagrams), destination_of(to));
}

task<result<datagram>> udp_socket::recv() { return receive_datagram(state_); }

void udp_socket::close() {
  if (state_) std::exchange(state_, nullptr)->close_for_good();
}

task<result<udp_socket>> connect_udp(std::string_view url) {
  constexpr std::string_view scheme = "udp://";
  if (!url.starts_with(scheme))
    fail("{} is not a UDP address; write it like udp://127.0.0.1:5353", quote(url));
  return connect_datagrams(net::parse_host_port(url.substr(scheme.size())));
}

}  // namespace cowrk
