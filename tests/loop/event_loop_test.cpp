// The public event loop, over real sockets on each executor.

#include <cowrk/datagrams.hpp>
#include <cowrk/join.hpp>

#include "net/url.hpp"
#include "support/allocations.hpp"
#include "support/loops.hpp"

namespace cowrk::event_loop_test {

using namespace std::chrono_literals;
using test::any_executor;
using test::with_streams;

TEST_CASE("the ways to receive share one stream of bytes") {
  with_streams([](stream& a, stream& b) -> task<> {
    co_await a.send("one\ntwothree");
    const auto line = co_await b.recv_until("\n");
    const auto word = co_await b.recv_exactly(3);
    const auto view = co_await b.recv_view();
    CHECK(*line + *word + std::string(*view) == "one\ntwothree");
    co_await a.send_view("four");
    a.close();
    const auto rest = co_await b.recv();
    const auto end = co_await b.recv_view();
    CHECK(*rest == "four");
    CHECK(end.error() == errors::connection_closed);
    CHECK((!a.is_open() && !b.is_open()));
  });
}

task<> echo_datagrams(udp_socket& server) {
  result<udp_socket> client = co_await connect_udp("udp://" + server.address());
  REQUIRE(client);
  const std::vector<std::string> sent{"one", "two", "", "", "three", std::string(60'000, 'x'), "4"};
  const error failure = co_await client->send_batch(sent);
  CHECK_FALSE(failure);
  for (const std::string& expected : sent) {
    const result<datagram> asked = co_await server.recv();
    REQUIRE(asked);
    CHECK(asked->from == client->address());
    co_await server.send(asked->bytes, asked->from);
    const result<datagram> answer = co_await client->recv();
    CHECK(answer->bytes == expected);
  }
  const error too_large = co_await client->send(std::string(70'000, 'x'));
  CHECK(too_large);
  client->close();
  const result<datagram> after = co_await client->recv();
  CHECK(after.error() == errors::connection_closed);
}

TEST_CASE("datagrams come back to their sender, whole and in order") {
  const auto before = test::open_descriptors();
  {
    event_loop loop(any_executor());
    udp_socket server = loop.bind_udp("127.0.0.1:0");
    loop.run(echo_datagrams(server));
  }
  CHECK(test::open_descriptors() == before);
}

TEST_CASE("views allocate nothing") {
  with_streams([](stream& a, stream& b) -> task<> {
    const std::string message(500, 'x');
    std::uint64_t before = 0;
    for (int i = 0; i < 200; ++i) {
      if (i == 100) before = test::allocations();
      co_await a.send_view(message);
      const auto view = co_await b.recv_view();
      if (!view) break;
    }
    const std::uint64_t after = test::allocations();
    CHECK(after == before);
  });
}

TEST_CASE("more than the sockets hold goes both ways at once") {
  with_streams([](stream& a, stream& b) -> task<> {
    std::string large(8'000'000, 'x');
    for (std::size_t i = 0; i < large.size(); i += 997) large[i] = static_cast<char>(i);
    const auto [sent, sent_back, got, got_back] = co_await when_all(
        a.send_view(large), b.send(large), b.recv_exactly(large.size()), a.recv_exactly(large.size()));
    CHECK((!sent && !sent_back && *got == large && *got_back == large));
  });
}

TEST_CASE("a receive that times out loses nothing") {
  with_streams([](stream& a, stream& b) -> task<> {
    co_await a.send("half ");
    const auto early = co_await with_timeout(5ms, b.recv_until("\n"));
    CHECK(early.error() == errors::timeout);
    co_await a.send("a line\n");
    const auto line = co_await with_timeout(1min, b.recv_until("\n"));
    CHECK(*line == "half a line\n");
  });
}

TEST_CASE("a send that times out closes its stream") {
  with_streams([](stream& a, stream& /*b*/) -> task<> {
    std::string large;
    large.resize(30'000'000);
    const error failure = co_await with_timeout(5ms, a.send_view(large));
    CHECK(failure == errors::timeout);
    CHECK(!a.is_open());
  });
}

TEST_CASE("each side of a stream can finish sending, and still receive") {
  with_streams([](stream& a, stream& b) -> task<> {
    co_await a.send("question");
    const error shut = co_await a.shutdown_send();
    const error too_late = co_await a.send("more");
    CHECK((!shut && too_late == errors::connection_closed && a.is_open()));
    const auto too_much = co_await b.recv_exactly(100);
    const auto question = co_await b.recv();
    CHECK((too_much.error() == errors::connection_closed && *question == "question" && !b.is_open()));
    const error failure = co_await b.send("answer");
    co_await b.shutdown_send();
    const auto answer = co_await a.recv_exactly(6);
    const auto end = co_await a.recv_view();
    CHECK((!failure && *answer == "answer" && end.error() == errors::connection_closed));
  });
}

template <class Owner>
task<> drop_later(Owner& owner) {
  co_await sleep(1ms);
  const Owner gone = std::move(owner);
}

TEST_CASE("a stream may be destroyed while tasks wait on it") {
  with_streams([](stream& a, stream& /*b*/) -> task<> {
    std::string large;
    large.resize(30'000'000);
    const auto [got, sent, nothing] = co_await when_all(a.recv(), a.send_view(large), drop_later(a));
    CHECK((got.error() == errors::connection_closed && sent == errors::connection_closed));
  });
}

/// Without SO_REUSEADDR, so that it fails as long as the kernel has the old socket at all.
bool can_bind(const std::string& address, int type) {
  const net::host_port place = net::parse_host_port(address);
  const net::address local = net::resolve(place.host, std::to_string(place.port)).front();
  const descriptor probe(::socket(AF_INET, type, 0));
  return ::bind(probe.get(), local.get(), local.size) == 0;
}

task<> frees_addresses(event_loop& loop) {
  listener door = loop.listen("127.0.0.1:0");
  const std::string tcp_address = door.address();
  task_handle<result<stream>> accepting = loop.spawn(door.accept());
  co_await drop_later(door);
  CHECK(can_bind(tcp_address, SOCK_STREAM));
  const result<stream> nobody = co_await accepting.join();
  CHECK(nobody.error() == errors::connection_closed);

  udp_socket mailbox = loop.bind_udp("127.0.0.1:0");
  const std::string udp_address = mailbox.address();
  task_handle<result<datagram>> receiving = loop.spawn(mailbox.recv());
  co_await drop_later(mailbox);
  CHECK(can_bind(udp_address, SOCK_DGRAM));
  const result<datagram> nothing = co_await receiving.join();
  CHECK(nothing.error() == errors::connection_closed);
}

TEST_CASE("an address is free once its socket is gone, also if a task was waiting on it") {
  event_loop loop(any_executor());
  loop.run(frees_addresses(loop));
  const std::string unused = loop.listen("127.0.0.1:0").address();
  CHECK(can_bind(unused, SOCK_STREAM));
}

TEST_CASE("two receives at once on one stream are refused") {
  CHECK_REFUSED(
      with_streams([](stream& a, stream& /*b*/) -> task<> { co_await when_all(a.recv(), a.recv()); }),
      "two tasks receive");
}

task<int> after(std::chrono::nanoseconds time, int value) {
  co_await sleep(time);
  if (value < 0) throw setup_error("no good");
  co_return value;
}

task<> accept_for_ever(listener& server, std::shared_ptr<int> /*held*/) {
  while (true) std::ignore = co_await server.accept();
}

TEST_CASE("run gives its value, cancels what is left, and can be called again") {
  event_loop loop(any_executor());
  listener server = loop.listen("127.0.0.1:0");
  const auto held = std::make_shared<int>();
  for (const int value : {1, 2}) {
    loop.spawn(accept_for_ever(server, held));
    CHECK(loop.run(after(1ms, value)) == value);
    CHECK(held.use_count() == 1);
  }
  CHECK(loop.run(with_timeout(1ms, server.accept())).error() == errors::timeout);
  CHECK(loop.run(connect("tcp://" + server.address())));
  CHECK(loop.run(server.accept()));
}

TEST_CASE("an exception in any task leaves run") {
  event_loop loop(any_executor());
  CHECK_REFUSED(loop.run(after(1ms, -1)), "no good");
  loop.spawn([]() -> task<> { co_await after(1ms, -1); }());
  CHECK_REFUSED(loop.run(sleep(1h)), "no good");
  CHECK(loop.run(after(0ms, 3)) == 3);
}

TEST_CASE("a loop names what it cannot do") {
  CHECK_REFUSED(event_loop("kqueue"), "kqueue");
  event_loop loop(any_executor());
  std::optional<listener> server = loop.listen("127.0.0.1:0");
  const std::string address = server->address();
  CHECK_REFUSED(loop.listen(address), address);
  CHECK_REFUSED(loop.run(connect("gopher://" + address)), "gopher");
  const std::string by_name = "tcp://localhost" + address.substr(address.find(':'));
  CHECK(loop.run(connect(by_name)));
}

TEST_CASE("a refused connection is a value") {
  std::string address;
  {
    event_loop earlier("epoll");
    address = earlier.listen("127.0.0.1:0").address();
  }
  event_loop loop(any_executor());
  CHECK(loop.run(connect("tcp://" + address)).error().cause() == "connection_refused");
}

}  // namespace cowrk::event_loop_test
