#include "io/datagram_socket.hpp"
#include "support/executors.hpp"

namespace cowrk::datagrams_test {

using namespace std::chrono_literals;
using test::on_every_executor;
using test::pattern;

/// Runs `script` with two UDP sockets, of which the first is connected to the second.
template <class Script>
void with_datagram_sockets(Script script) {
  on_every_executor([&](io::executor& loop) {
    const net::address any_port = net::address::of_ip("127.0.0.1");
    io::datagram_socket a = std::move(*io::datagram_socket::open(loop, AF_INET));
    io::datagram_socket b = std::move(*io::datagram_socket::open(loop, AF_INET, any_port.view()));
    const net::address place = net::address::bound_to(b.fd());
    const auto whole = [&]() -> task<> {
      const error failure = co_await a.connect(place.view());
      REQUIRE_FALSE(failure);
      co_await script(a, b);
    };
    loop.spawn(whole());
    loop.run();
  });
}

task<std::vector<std::string>> receive_datagrams(io::datagram_socket& from, std::size_t count) {
  std::vector<std::string> all;
  while (all.size() < count) {
    const result<io::datagram_batch> batch = co_await from.recv();
    REQUIRE(batch);
    batch->for_each([&](std::string_view bytes, io::address_view /*from*/) { all.emplace_back(bytes); });
  }
  co_return all;
}

TEST_CASE("datagrams that leave together keep their bounds") {
  with_datagram_sockets([](io::datagram_socket& a, io::datagram_socket& b) -> task<> {
    const std::string bytes = pattern(70 * 100 + 7);
    int calls = 0;
    for (std::string_view rest = bytes; !rest.empty(); ++calls) {
      const result<std::size_t> sent = co_await a.send(rest, 100);
      REQUIRE(sent);
      rest.remove_prefix(*sent);
    }
    CHECK(calls == 2);
    const std::vector<std::string> all = co_await receive_datagrams(b, 71);
    REQUIRE(all.size() == 71);
    for (std::size_t i = 0; i < all.size(); ++i) CHECK(all[i] == bytes.substr(i * 100, 100));
  });
}

TEST_CASE("an empty datagram is no end, and a backlog of several batches is drained") {
  with_datagram_sockets([](io::datagram_socket& a, io::datagram_socket& b) -> task<> {
    std::vector<std::string> sent;
    for (std::size_t size = 0; size < 3 * io::datagram_batch::most_messages; ++size) {
      sent.push_back(pattern(size));
      const result<std::size_t> taken = co_await a.send(sent.back(), size);
      CHECK(*taken == size);
    }
    const std::vector<std::string> all = co_await receive_datagrams(b, sent.size());
    CHECK(all == sent);
  });
}

TEST_CASE("a wait for datagrams meets its deadline, and the next one gets what comes") {
  with_datagram_sockets([](io::datagram_socket& a, io::datagram_socket& b) -> task<> {
    const result<io::datagram_batch> none = co_await b.recv(b.loop().now() + 2ms);
    CHECK(none.error() == errors::timeout);
    const auto later = [](io::datagram_socket& to) -> task<> {
      co_await to.loop().sleep_for(2ms);
      const result<std::size_t> taken = co_await to.send("late", 4);
      CHECK(*taken == 4);
    };
    a.loop().spawn(later(a));
    const std::vector<std::string> all = co_await receive_datagrams(b, 1);
    CHECK(all.front() == "late");
    co_await a.loop().sleep_for(1ms);
  });
}

TEST_CASE("a datagram to a closed port fails the wait for an answer") {
  with_datagram_sockets([](io::datagram_socket& a, io::datagram_socket& b) -> task<> {
    b.reset();
    error failure = errors::timeout;
    // io_uring closes in its own time.
    while (failure == errors::timeout) {
      const result<std::size_t> sent = co_await a.send("anybody?", 8);
      failure = sent.error();
      if (failure) break;
      const result<io::datagram_batch> answer = co_await a.recv(a.loop().now() + 20ms);
      failure = answer.error();
    }
    CHECK(failure == errors::connection_refused);
  });
}

}  // namespace cowrk::datagrams_test
