// Boost.Asio's side of the race. It is set up for speed: no locks, and no type-erased executor.

#include <utility>
// After <utility>, which Boost 1.81's coroutines use and do not include.
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/experimental/channel.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "micro/race.hpp"

namespace cowrk::bench::race::on_asio {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using asio::experimental::awaitable_operators::operator||;  // NOLINT(misc-unused-using-decls): it is used.

using executor = asio::io_context::executor_type;
template <class T = void>
using awaitable = asio::awaitable<T, executor>;
using socket = asio::basic_stream_socket<tcp, executor>;
using timer = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>, executor>;
using int_channel = asio::experimental::basic_channel<executor, asio::experimental::channel_traits<>,
                                                      void(boost::system::error_code, int)>;

constexpr asio::use_awaitable_t<executor> throwing;
constexpr auto with_code = asio::as_tuple(throwing);

void rethrow(const std::exception_ptr& thrown) {
  if (thrown) std::rethrow_exception(thrown);
}

awaitable<> echo(socket peer) {
  std::array<char, message_size> bytes{};
  while (true) {
    const auto [failure, size] = co_await peer.async_read_some(asio::buffer(bytes), with_code);
    if (failure) co_return;
    co_await peer.async_write_some(asio::buffer(bytes, size), throwing);
  }
}

awaitable<> ping(socket peer, bool is_timed, meter& turns) {
  const std::string message(message_size, 'x');
  std::array<char, message_size> bytes{};
  timer limit(peer.get_executor());
  while (turns.next()) {
    std::size_t left = co_await peer.async_write_some(asio::buffer(message), throwing);
    while (left > 0 && !is_timed) {
      const std::size_t size = co_await peer.async_read_some(asio::buffer(bytes), throwing);
      left -= size;
    }
    while (left > 0) {
      limit.expires_after(time_limit);
      const auto first =
          co_await (peer.async_read_some(asio::buffer(bytes), throwing) || limit.async_wait(with_code));
      left -= std::get<0>(first);
    }
  }
}

template <bool IsTimed>
void ping_pong(asio::io_context& loop, benchmark::State& state, meter& turns) {
  tcp::acceptor server(loop, {asio::ip::address_v4::loopback(), 0});
  for (std::int64_t i = 0; i < state.range(0); ++i) {
    socket client(loop);
    socket peer(loop);
    client.connect(server.local_endpoint());
    server.accept(peer);
    for (socket* each : {&client, &peer}) each->set_option(tcp::no_delay(true));
    asio::co_spawn(loop, echo(std::move(peer)), rethrow);
    asio::co_spawn(loop, ping(std::move(client), IsTimed, turns), rethrow);
  }
  loop.run();
}

awaitable<> drain(int_channel& values) {
  while (true) {
    const auto [failure, value] = co_await values.async_receive(with_code);
    if (failure) co_return;
  }
}

awaitable<> fill(int_channel& values, meter& turns) {
  const boost::system::error_code none;
  while (turns.next()) co_await values.async_send(none, 1, throwing);
  values.close();
}

void pass_values(asio::io_context& loop, benchmark::State& state, meter& turns) {
  int_channel values(loop, static_cast<std::size_t>(state.range(0)));
  asio::co_spawn(loop, drain(values), rethrow);
  asio::co_spawn(loop, fill(values, turns), rethrow);
  loop.run();
}

awaitable<int> give_one() { co_return 1; }

awaitable<> spawn_and_join(executor loop, meter& turns) {
  while (turns.next()) {
    int value = co_await asio::co_spawn(loop, give_one(), throwing);
    benchmark::DoNotOptimize(value);
  }
}

awaitable<> cancel_loser(executor loop, meter& turns) {
  timer limit(loop);
  while (turns.next()) {
    limit.expires_after(time_limit);
    co_await (limit.async_wait(with_code) || give_one());
  }
}

template <awaitable<> (*Work)(executor, meter&)>
void run_alone(asio::io_context& loop, benchmark::State& /*state*/, meter& turns) {
  asio::co_spawn(loop, Work(loop.get_executor(), turns), rethrow);
  loop.run();
}

template <void (*Work)(asio::io_context&, benchmark::State&, meter&)>
void run(benchmark::State& state) {
  meter turns(state);
  asio::io_context loop(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE);
  Work(loop, state, turns);
}

[[maybe_unused]] const bool registered =
    on_peer("race_ping_pong/asio", run<ping_pong<false>>, "connections", connection_counts) &&
    on_peer("race_timeout/asio", run<ping_pong<true>>, "connections", timed_connection_counts) &&
    on_peer("race_channel/asio", run<pass_values>, "capacity", channel_capacities) &&
    on_peer("race_spawn/asio", run<run_alone<spawn_and_join>>) &&
    on_peer("race_when_any/asio", run<run_alone<cancel_loser>>);

}  // namespace
}  // namespace cowrk::bench::race::on_asio
