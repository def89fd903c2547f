// The public event loop, its listener, and `connect`.

#include <cowrk/event_loop.hpp>

#include <map>

#include "core/in_use.hpp"
#include "io/checkpoint.hpp"
#include "loop/current_loop.hpp"
#include "loop/lookup.hpp"
#include "loop/spawned_task.hpp"
#include "loop/stream_state.hpp"
#include "loop/udp_state.hpp"
#include "net/listener.hpp"
#include "net/url.hpp"

namespace cowrk {

struct detail::loop_state {
  std::shared_ptr<io::executor> executor;
  bool is_running = false;
  bool can_listen = true;
};

struct detail::listener_state {
  std::shared_ptr<io::executor> kept_alive;
  io::socket socket;
  std::string address;
  /// Accepted for a task that was cancelled. The next one gets it.
  descriptor unclaimed;
  bool is_accepting = false;
};

namespace {

task<> run_and_stop(io::executor& loop, task<> work) {
  co_await work;
  loop.stop();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the listener may be gone while this waits.
task<result<stream>> accept_on(std::shared_ptr<detail::listener_state> own) {
  co_await io::checkpoint();
  if (!own || !own->socket) co_return errors::connection_closed;
  const in_use accepting(own->is_accepting,
                         "two tasks accept on one listener at once; let one task accept, and spawn");
  error failure;
  if (!own->unclaimed) {
    result<descriptor> peer = co_await own->socket.accept();
    failure = peer.error();
    own->unclaimed = std::move(*peer);
    co_await io::checkpoint();
  }
  if (!own->socket) co_return errors::connection_closed;
  if (failure) co_return failure;
  auto state = std::make_shared<detail::stream_state>(*own->kept_alive);
  state->socket.adopt(io::socket(*own->kept_alive, std::move(own->unclaimed)));
  co_return detail::stream_state::wrap(std::move(state));
}

/// Loading certificates takes many milliseconds, so a thread's streams share what they have in common.
std::shared_ptr<net::tls_context> tls_context_for(bool verify, const std::string& ca_file) {
  thread_local std::map<std::pair<bool, std::string>, std::shared_ptr<net::tls_context>> known;
  std::shared_ptr<net::tls_context>& context = known[{verify, ca_file}];
  if (!context)
    context = std::make_shared<net::tls_context>(net::tls_options{
        .verify = verify ? net::verification::always : net::verification::never, .ca_file = ca_file});
  return context;
}

task<result<stream>> connect_to(net::url url, std::shared_ptr<net::tls_context> tls) {
  io::executor& loop = detail::current_loop();
  const std::vector<net::address> addresses = co_await detail::look_up(loop, url.server);
  auto state = std::make_shared<detail::stream_state>(loop);
  state->tls = std::move(tls);
  error failure("unreachable_host");
  for (std::size_t i = 0; i < addresses.size() && failure; ++i)
    failure = co_await state->socket.connect(addresses[i], {}, never);
  const net::tls_peer peer{url.server.host};
  if (!failure && state->tls) failure = co_await state->socket.start_tls(*state->tls, peer, never);
  if (failure) co_return failure;
  co_return detail::stream_state::wrap(std::move(state));
}

}  // namespace

listener::listener(std::shared_ptr<detail::listener_state> state) noexcept : state_(std::move(state)) {}
listener::listener(listener&& other) noexcept = default;

listener& listener::operator=(listener&& other) noexcept {
  const listener replaced(std::exchange(state_, std::move(other.state_)));
  return *this;
}

listener::~listener() {
  if (!state_) return;
  state_->socket.reset();
  state_->kept_alive->finish_closes();
}

const std::string& listener::address() const noexcept { return state_->address; }
task<result<stream>> listener::accept() { return accept_on(state_); }

event_loop::event_loop(std::string_view executor) : state_(std::make_unique<detail::loop_state>()) {
  io::executor_options options{io::parse_executor_kind(executor)};
  if (options.kind == io::executor_kind::blocking) fail("the blocking executor is for cowrk-serve only");
  io::settle_executor(options);
  state_->can_listen = options.kind != io::executor_kind::xdp;
  state_->executor = io::make_executor(options);
}

// NOLINTNEXTLINE(bugprone-exception-escape): a loop that is stopped resumes nothing.
event_loop::~event_loop() {
  // Tasks that never ran may hold streams, and so the executor.
  state_->executor->stop();
  state_->executor->run();
}

void event_loop::run(task<> work) {
  const in_use running(state_->is_running,
                       "run cannot be called from one of the loop's own tasks; await or spawn");
  state_->executor->spawn(run_and_stop(*state_->executor, std::move(work)));
  state_->executor->run();
}

std::shared_ptr<detail::task_claim> event_loop::start(task<> work) {
  io::executor& loop = *state_->executor;
  return detail::spawn_task(loop, std::move(work),
                            [&loop](const std::exception_ptr& thrown) { loop.stop_with(thrown); });
}

listener event_loop::listen(std::string_view address) {
  if (!state_->can_listen) fail("the xdp executor is for clients only, and cannot listen");
  const net::host_port place = net::parse_host_port(address);
  descriptor socket = net::listen_on(net::resolve(place.host, std::to_string(place.port)).front(), false);
  std::string bound = net::address::bound_to(socket.get()).text();
  return listener(std::make_shared<detail::listener_state>(detail::listener_state{
      state_->executor, io::socket(*state_->executor, std::move(socket)), std::move(bound)}));
}

udp_socket event_loop::bind_udp(std::string_view address) {
  const net::host_port place = net::parse_host_port(address);
  const net::address local = net::resolve(place.host, std::to_string(place.port)).front();
  result<io::datagram_socket> bound =
      io::datagram_socket::open(*state_->executor, local.family(), local.view());
  if (!bound) {
    const int number = errno;
    fail("cannot bind to {}: {}", local.text(), describe_errno(number));
  }
  return detail::udp_state::wrap(std::move(*bound));
}

task<result<stream>> connect(std::string_view url, const tls_settings& tls) {
  net::url parsed = net::parse_url(url);
  if (parsed.is_udp()) fail("udp:// has no streams; use connect_udp");
  const bool is_secure = parsed.secure();
  return connect_to(std::move(parsed),
                    is_secure ? tls_context_for(tls.verify, std::string(tls.ca_file)) : nullptr);
}

}  // namespace cowrk
