// The public event loop, listener, and what is awaited on them.

#include <cowrk/join.hpp>

#include <map>

#include "core/in_use.hpp"
#include "io/task_group.hpp"
#include "loop/lookup.hpp"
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
  bool is_accepting = false;
};

namespace {

/// Keeps a sum with the clock from overflowing.
time_point deadline_after(const io::executor& loop, duration time) {
  return loop.now() + std::clamp(time, duration::zero(), from_seconds(1e9));
}

task<> run_and_stop(io::executor& loop, task<> work) {
  co_await work;
  loop.stop();
}

task<result<stream>> accept_on(detail::listener_state& own) {
  const in_use accepting(own.is_accepting,
                         "two tasks accept on one listener at once; let one task accept, and spawn");
  result<descriptor> peer = co_await own.socket.accept();
  if (!peer) co_return peer.error();
  auto state = std::make_unique<detail::stream_state>(own.socket.loop());
  state->socket.adopt(io::socket(own.socket.loop(), std::move(*peer)));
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
  auto state = std::make_unique<detail::stream_state>(loop);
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

io::executor& detail::current_loop() {
  if (io::executor::current() == nullptr)
    fail("this can only be awaited in event_loop::run, or in a scenario");
  return *io::executor::current();
}

listener::listener(std::unique_ptr<detail::listener_state> state) noexcept : state_(std::move(state)) {}
listener::listener(listener&& other) noexcept = default;
listener& listener::operator=(listener&& other) noexcept = default;
listener::~listener() = default;

const std::string& listener::address() const noexcept { return state_->address; }
task<result<stream>> listener::accept() { return accept_on(*state_); }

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
  spawn(run_and_stop(*state_->executor, std::move(work)));
  state_->executor->run();
}

void event_loop::spawn(task<> work) { state_->executor->spawn(std::move(work)); }

listener event_loop::listen(std::string_view address) {
  if (!state_->can_listen) fail("the xdp executor is for clients only, and cannot listen");
  const net::host_port place = net::parse_host_port(address);
  descriptor socket = net::listen_on(net::resolve(place.host, std::to_string(place.port)).front(), false);
  std::string bound = net::address::bound_to(socket.get()).text();
  return listener(std::make_unique<detail::listener_state>(detail::listener_state{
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
  const bool is_secure = parsed.secure();
  return connect_to(std::move(parsed),
                    is_secure ? tls_context_for(tls.verify, std::string(tls.ca_file)) : nullptr);
}

task<> sleep(std::chrono::nanoseconds time) {
  io::executor& loop = detail::current_loop();
  co_await loop.sleep_until(deadline_after(loop, time));
}

task<> detail::run_all(std::vector<task<>> parts) {
  io::task_group group(current_loop());
  for (task<>& part : parts) group.start(std::move(part));
  co_await group.finish();
}

task<bool> detail::run_for(std::chrono::nanoseconds limit, task<> work) {
  io::executor& loop = current_loop();
  io::task_group group(loop);
  group.start(std::move(work));
  const bool has_ended = co_await group.finish(deadline_after(loop, limit));
  co_return has_ended;
}

}  // namespace cowrk
