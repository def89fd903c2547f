// One suite for every executor.

#include <sys/mman.h>

#include <array>

#include "io/background_task.hpp"
#include "io/file.hpp"
#include "net/url.hpp"
#include "support/catch.hpp"
#include "support/executors.hpp"
#include "support/sockets.hpp"
#include "system/subprocess.hpp"
#include "text/strings.hpp"

namespace cowrk::executor_test {

using namespace std::chrono_literals;
using io::executor_kind;
using test::on_every_executor;
using test::pattern;

/// Runs `script` with both ends of a connection of the kernel's.
template <class Script>
void with_kernel_connection(Script script) {
  on_every_executor([&](io::executor& loop) {
    auto [near_end, far_end] = test::connected_pair();
    io::socket a(loop, std::move(near_end));
    io::socket b(loop, std::move(far_end));
    loop.spawn(script(a, b));
    loop.run();
  });
}

/// The xdp executor needs a link, so tests/e2e/test_xdp.py runs the tests of the client's half again. It
/// names a relay across that link, which joins each connection to the next, and refuses on the port above its
/// own.
std::optional<net::address> xdp_relay(unsigned port_offset = 0) {
  const std::string place = environment("COWRK_XDP_RELAY");
  if (place.empty()) return std::nullopt;
  const net::host_port relay = net::parse_host_port(place);
  return net::resolve(relay.host, std::to_string(relay.port + port_offset)).front();
}

template <class Body>
void on_every_client(Body body) {
  if (!xdp_relay()) return on_every_executor(body);
  const auto before = test::open_descriptors();
  body(*io::make_executor({executor_kind::xdp}));
  CHECK(test::open_descriptors() == before);
}

task<> connect_pair(io::executor& loop, io::socket& a, io::socket& b) {
  const std::optional<net::address> relay = xdp_relay();
  if (!relay) {
    auto [near_end, far_end] = test::connected_pair();
    a = io::socket(loop, std::move(near_end));
    b = io::socket(loop, std::move(far_end));
    co_return;
  }
  loop.prepare_for(relay->view(), {});
  for (io::socket* each : {&a, &b}) {
    *each = std::move(*io::socket::open(loop, relay->family()));
    const error failure = co_await each->connect(relay->view());
    REQUIRE_FALSE(failure);
  }
}

/// Runs `script` with both ends of a connection.
template <class Script>
void with_connection(Script script) {
  on_every_client([&](io::executor& loop) {
    io::socket a;
    io::socket b;
    const auto whole = [&]() -> task<> {
      co_await connect_pair(loop, a, b);
      co_await script(a, b);
    };
    loop.spawn(whole());
    loop.run();
  });
}

task<std::string> read_to_end(io::socket& from) {
  std::string bytes;
  while (true) {
    const result<io::lease> received = co_await from.recv();
    if (!received) co_return bytes;
    bytes += received->bytes();
  }
}

task<> send_and_close(io::socket& to, std::string bytes) {
  const error failure = co_await io::send_all(to, bytes);
  CHECK_FALSE(failure);
  const error closed = co_await to.close();
  CHECK_FALSE(closed);
}

task<> spin(io::executor& loop) {
  while (true) co_await io::nop(loop);
}

task<> await_failure(io::socket& from, error& failure) {
  const result<io::lease> received = co_await from.recv();
  failure = received.error();
}

TEST_CASE("connect, accept, send and recv") {
  on_every_executor([](io::executor& loop) {
    test::listener server;
    const auto script = [&]() -> task<> {
      io::socket listening(loop, std::move(server.fd));
      for (int i = 0; i < 3; ++i) {
        io::socket client = std::move(*io::socket::open(loop, AF_INET));
        const error connected = co_await client.connect(server.address.view());
        REQUIRE_FALSE(connected);
        result<descriptor> accepted = co_await listening.accept();
        REQUIRE(accepted);
        io::socket peer(loop, std::move(*accepted));
        co_await send_and_close(client, "hello");
        const std::string received = co_await read_to_end(peer);
        CHECK(received == "hello");
      }
    };
    loop.spawn(script());
    loop.run();
  });
}

TEST_CASE("a refused connection is an error value", "[client]") {
  on_every_client([](io::executor& loop) {
    const net::address closed = xdp_relay(1).value_or(test::listener().address);
    loop.prepare_for(closed.view(), {});
    error failure;
    const auto script = [&]() -> task<> {
      io::socket client = std::move(*io::socket::open(loop, closed.family()));
      failure = co_await client.connect(closed.view());
    };
    loop.spawn(script());
    loop.run();
    CHECK(failure.cause() == "connection_refused");
  });
}

TEST_CASE("partial sends deliver every byte in order, to a reader that pauses", "[client]") {
  with_connection([](io::socket& a, io::socket& b) -> task<> {
    const std::string bytes = pattern(8'000'000);
    const result<std::size_t> first = co_await a.send(bytes);
    REQUIRE(*first < bytes.size());
    a.loop().spawn(send_and_close(a, bytes.substr(*first)));

    result<io::lease> start = co_await b.recv();
    std::string received(start->bytes());
    start->reset();
    co_await b.loop().sleep_for(20ms);
    const std::string rest = co_await read_to_end(b);
    CHECK((received + rest == bytes));
  });
}

TEST_CASE("a socket that was never full is writable each time that it is asked") {
  with_kernel_connection([](io::socket& a, io::socket& /*b*/) -> task<> {
    for (int i = 0; i < 3; ++i) {
      const error failure = co_await a.writable(a.loop().now() + 20s);
      CHECK_FALSE(failure);
    }
  });
}

TEST_CASE("a flush sends what other coroutines have queued, before the loop comes round") {
  on_every_executor([](io::executor& loop) {
    std::vector<io::socket> ours;
    std::vector<io::socket> theirs;
    for (int i = 0; i < 2; ++i) {
      auto [near_end, far_end] = test::connected_pair();
      ours.emplace_back(loop, std::move(near_end));
      theirs.emplace_back(loop, std::move(far_end));
    }
    int woken = 0;
    const auto answer = [&](std::size_t index) -> task<> {
      std::ignore = co_await ours[index].recv();
      if (++woken == 1) {
        std::ignore = co_await ours[index].send("first");
        co_return;
      }
      loop.flush();
      for (int i = 0; i < 2000 && !theirs[1 - index].has_input(); ++i) usleep(10'000);
      CHECK(theirs[1 - index].has_input());
    };
    const auto wake_both = [&]() -> task<> {
      co_await loop.sleep_for(2ms);
      for (io::socket& each : theirs) each.send_now("go");
    };
    loop.spawn(answer(0));
    loop.spawn(answer(1));
    loop.spawn(wake_both());
    loop.run();
    CHECK(woken == 2);
  });
}

TEST_CASE("a reset fails the pending read, and then a send", "[client]") {
  with_connection([](io::socket& a, io::socket& b) -> task<> {
    error failure;
    a.loop().spawn(await_failure(a, failure));
    co_await a.loop().sleep_for(1ms);
    // Closing with input unread sends a reset.
    a.send_now(std::string(20000, 'x'));
    co_await a.loop().sleep_for(1ms);
    while (!b.has_input()) co_await a.loop().sleep_for(1ms);
    co_await b.close();
    while (!failure) co_await a.loop().sleep_for(1ms);
    CHECK(failure.cause() == "connection_reset");
    const result<std::size_t> sent = co_await a.send("x");
    CHECK(sent.error().cause() == "broken_pipe");
  });
}

TEST_CASE("a deadline ends a read and loses nothing", "[client]") {
  with_connection([](io::socket& a, io::socket& b) -> task<> {
    const time_point deadline = clock::now() + 20ms;
    const result<io::lease> late = co_await b.recv(deadline);
    CHECK(late.error().cause() == "timeout");
    CHECK(clock::now() >= deadline);
    co_await send_and_close(a, "after");
    const std::string received = co_await read_to_end(b);
    CHECK(received == "after");
  });
}

TEST_CASE("a deadline ends a send to a peer that does not read", "[client]") {
  with_connection([](io::socket& a, io::socket& /*b*/) -> task<> {
    const std::string bytes(std::size_t{64} << 20U, 'x');
    const error failure = co_await io::send_all(a, bytes, clock::now() + 50ms);
    CHECK(failure.cause() == "timeout");
  });
}

TEST_CASE("a cancel that races a completion loses no byte and resumes once", "[client]") {
  with_connection([](io::socket& a, io::socket& b) -> task<> {
    std::string received;
    int cancelled = 0;
    bool ended = false;
    const auto reader = [&]() -> task<> {
      while (!ended) {
        const result<io::lease> piece = co_await b.recv();
        received += piece->bytes();
        if (piece.error() == errors::cancelled) ++cancelled;
        ended = piece.error() == errors::connection_closed;
      }
    };
    a.loop().spawn(reader());
    const std::string bytes = pattern(300);
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      if (i % 3 == 0) b.cancel();
      a.send_now(std::string_view(bytes).substr(i, 1));
      if (i % 3 == 1) b.cancel();
      co_await a.loop().yield();
    }
    while (cancelled == 0) {
      b.cancel();
      co_await a.loop().sleep_for(1ms);
    }
    a.reset();
    while (!ended) co_await b.loop().sleep_for(1ms);
    CHECK((received == bytes));
  });
}

TEST_CASE("a cancelled task is unwound wherever it waits, and the socket stays usable", "[client]") {
  with_connection([](io::socket& a, io::socket& b) -> task<> {
    io::executor& loop = a.loop();
    const auto witness = std::make_shared<int>(0);
    const std::string flood(std::size_t{16} << 20U, 'x');
    io::condition nobody;
    const auto stuck = [&](int how, std::shared_ptr<int> held) -> task<> {
      if (how == 0) std::ignore = co_await a.recv();
      if (how == 1) co_await io::send_all(a, flood);
      if (how == 2) co_await loop.sleep_for(1h);
      if (how == 3) co_await nobody.wait(loop);
      if (how == 4) co_await spin(loop);
      ++*held;
    };
    io::background_task child(loop);
    for (int how = 0; how < 5; ++how) {
      for (const bool before_it_starts : {true, false}) {
        child.start(stuck(how, witness));
        if (before_it_starts) child.cancel();
        co_await child.finish(loop.now() + 2ms);
        CHECK_FALSE(child.running());
        CHECK(witness.use_count() == 1);
      }
    }
    CHECK(*witness == 0);
    co_await io::send_all(b, "still open");
    const result<io::lease> received = co_await a.recv();
    CHECK(received->bytes() == "still open");
  });
}

TEST_CASE("a task whose read ends before its cancel does keeps the bytes", "[client]") {
  with_connection([](io::socket& a, io::socket& b) -> task<> {
    std::string received;
    const auto reader = [&]() -> task<> {
      while (true) {
        const result<io::lease> piece = co_await b.recv();
        received += piece->bytes();
      }
    };
    const std::string bytes = pattern(200);
    io::background_task child(a.loop());
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      child.start(reader());
      for (std::size_t turns = i % 3; turns > 0; --turns) co_await a.loop().yield();
      a.send_now(std::string_view(bytes).substr(i, 1));
      co_await child.finish(time_point{});
    }
    a.end_output();
    const std::string rest = co_await read_to_end(b);
    CHECK((received + rest == bytes));
  });
}

TEST_CASE("closing a socket cancels its reader", "[client]") {
  with_connection([](io::socket& a, io::socket& b) -> task<> {
    error failure;
    a.loop().spawn(await_failure(a, failure));
    co_await a.loop().sleep_for(1ms);
    a.reset();
    while (!failure) co_await b.loop().sleep_for(1ms);
    CHECK(failure.cause() == "cancelled");
    const std::string rest = co_await read_to_end(b);
    CHECK(rest.empty());
  });
}

TEST_CASE("more connections than ring entries or buffers, each holding its lease", "[client]") {
  on_every_client([](io::executor& loop) {
    constexpr int count = 150;
    int holding = 0;
    io::condition all_hold;
    const auto converse = [&](int number, io::socket a, io::socket b) -> task<> {
      const std::string message = std::to_string(number);
      co_await io::send_all(a, message);
      const result<io::lease> received = co_await b.recv();
      if (++holding < count) co_await all_hold.wait(loop);
      all_hold.notify_all();
      CHECK(received->bytes() == message);
    };
    const auto connect_all = [&]() -> task<> {
      for (int i = 0; i < count; ++i) {
        io::socket a;
        io::socket b;
        co_await connect_pair(loop, a, b);
        loop.spawn(converse(i, std::move(a), std::move(b)));
      }
    };
    loop.spawn(connect_all());
    loop.run();
    CHECK(holding == count);
  });
}

TEST_CASE("discarding skips exactly the bytes that it reports", "[client]") {
  with_connection([](io::socket& a, io::socket& b) -> task<> {
    const std::string bytes = pattern(500'000);
    a.loop().spawn(send_and_close(a, bytes));
    std::size_t skipped = 0;
    while (skipped < 300'000) {
      const result<io::lease> piece = co_await b.discard(300'000 - skipped);
      REQUIRE(piece);
      skipped += piece->size();
    }
    const std::string rest = co_await read_to_end(b);
    CHECK((rest == bytes.substr(skipped)));
  });
}

TEST_CASE("shutdown frees tasks whose operations are in flight, without resuming them") {
  on_every_executor([](io::executor& loop) {
    test::listener server;
    const auto witness = std::make_shared<int>(0);
    const std::string flood(std::size_t{16} << 20U, 'x');
    const auto stuck = [&](int how, std::shared_ptr<int> held) -> task<> {
      auto [near_end, far_end] = test::connected_pair();
      io::socket own(loop, how == 3 ? std::move(server.fd) : std::move(near_end));
      if (how == 0) std::ignore = co_await own.recv();
      if (how == 1) co_await io::send_all(own, flood);
      if (how == 2) co_await loop.sleep_for(1h);
      if (how == 3) std::ignore = co_await own.accept();
      ++*held;
    };
    const auto stopper = [&]() -> task<> {
      co_await loop.sleep_for(20ms);
      // A connection that nobody will take: its descriptor must not leak.
      const descriptor caller(::socket(AF_INET, SOCK_STREAM, 0));
      CHECK(::connect(caller.get(), server.address.get(), server.address.size) == 0);
      loop.stop();
    };
    for (int how = 0; how < 4; ++how) loop.spawn(stuck(how, witness));
    loop.spawn(stopper());
    loop.run();
    CHECK(*witness == 0);
    CHECK(witness.use_count() == 1);
  });
}

TEST_CASE("timers fire in order and never early; a notification ends a wait", "[client]") {
  on_every_client([](io::executor& loop) {
    const time_point start = clock::now();
    std::vector<int> order;
    io::condition signal;
    const auto sleeper = [&](int ms) -> task<> {
      co_await loop.sleep_until(start + ms * 1ms);
      CHECK(clock::now() >= start + ms * 1ms);
      order.push_back(ms);
      if (ms == 30) signal.notify_one();
    };
    const auto listener = [&]() -> task<> {
      const bool notified = co_await signal.wait(loop, start + 1h);
      CHECK(notified);
      const time_point due = clock::now() + 2ms;
      co_await loop.sleep_precisely_until(due);
      CHECK(clock::now() >= due);
    };
    for (const int ms : {30, 5, 20, 1, 10}) loop.spawn(sleeper(ms));
    loop.spawn(listener());
    loop.run();
    CHECK(order == std::vector{1, 5, 10, 20, 30});
  });
}

TEST_CASE("a timer fires while the loop waits for a later deadline, and after an earlier one has gone") {
  with_kernel_connection([](io::socket& a, io::socket& b) -> task<> {
    io::executor& loop = a.loop();
    const auto knock = [](io::socket& to) -> task<> { std::ignore = co_await to.send("x"); };
    for (const duration abandoned : {duration(20s), duration(3ms), duration(20s)}) {
      io::condition done;
      bool has_read = false;
      const auto read = [&]() -> task<> {
        std::ignore = co_await b.recv();
        has_read = true;
        done.notify_one();
      };
      loop.spawn(read());
      loop.spawn(knock(a));
      // This wait ends before its deadline.
      co_await done.wait(loop, loop.now() + abandoned);
      while (!has_read) co_await loop.yield();

      const std::uint64_t turns = loop.turns();
      const time_point due = loop.now() + 20ms;
      co_await loop.sleep_until(due);
      CHECK(clock::now() >= due);
      CHECK(clock::now() < due + 10s);
      CHECK(loop.turns() - turns < 10);
    }
  });
}

TEST_CASE("open, statx, read and splice") {
  with_kernel_connection([](io::socket& a, io::socket& b) -> task<> {
    io::executor& loop = a.loop();
    const descriptor memory(memfd_create("file", 0));
    REQUIRE(::write(memory.get(), "0123456789", 10) == 10);
    const std::string path = fmt::format("/proc/{}/fd/{}", getpid(), memory.get());
    open_how how{O_RDONLY, 0, 0};
    const result<descriptor> missing = co_await io::open(loop, AT_FDCWD, "/nonexistent", how);
    CHECK(missing.error().cause() == "no_such_file_or_directory");
    const result<descriptor> file = co_await io::open(loop, AT_FDCWD, path.c_str(), how);
    REQUIRE(file);

    struct statx status{};
    co_await io::statx(loop, file->get(), status);
    CHECK(status.stx_size == 10);
    std::string text(4, '\0');
    std::ignore = co_await io::read(loop, file->get(), text, 3);
    CHECK(text == "3456");

    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    const descriptor out(ends[0]);
    const descriptor in(ends[1]);
    std::ignore = co_await io::splice(loop, file->get(), 5, in.get(), 5);
    co_await a.writable();
    std::ignore = co_await io::splice(loop, out.get(), -1, a.fd(), 5);
    a.reset();
    text = co_await read_to_end(b);
    CHECK(text == "56789");
  });
}

TEST_CASE("a coroutine whose operations always finish at once starves no other", "[client]") {
  on_every_client([](io::executor& loop) {
    bool woke = false;
    const auto busy = [&]() -> task<> {
      while (!woke) co_await io::nop(loop);
    };
    const auto sleeper = [&]() -> task<> {
      co_await loop.sleep_for(2ms);
      woke = true;
    };
    loop.spawn(busy());
    loop.spawn(sleeper());
    loop.run();
    CHECK(woke);
  });
}

task<int> one() { co_return 1; }

task<> failing() {
  co_await one();
  throw std::logic_error("escaped");
}

TEST_CASE("a million tasks that finish at once do not grow the stack") {
  const auto loop = io::make_executor({executor_kind::epoll});
  int sum = 0;
  const auto script = [&]() -> task<> {
    for (int i = 0; i < 1'000'000; ++i) {
      const int value = co_await one();
      sum += value;
    }
  };
  loop->spawn(script());
  loop->run();
  CHECK(sum == 1'000'000);
}

TEST_CASE("an exception that escapes a task ends the run", "[client]") {
  on_every_client([](io::executor& loop) {
    loop.spawn(failing());
    CHECK_THROWS_AS(loop.run(), std::logic_error);
  });
}

}  // namespace cowrk::executor_test
