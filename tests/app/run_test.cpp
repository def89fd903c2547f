// Whole runs inside this process.

#include <cowrk/cowrk.hpp>

#include <atomic>
#include <thread>

#include "report/result_file.hpp"
#include "serve/server.hpp"
#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/emulation.hpp"
#include "support/sockets.hpp"

namespace cowrk::run_test {

using namespace std::chrono_literals;

const auto executors = [] {
  std::vector<std::string> names{"epoll", "poll", "select"};
  if (!test::is_emulated()) names.insert(names.end(), {"uring", "uring-nb"});
  return names;
};

TEST_CASE("the steady state allocates nothing per request") {
#ifdef COWRK_SANITIZED
  WARN("skipped: under a sanitizer, frames come from the heap on purpose");
#else
  const serve::embedded_server server({.executor = {io::executor_kind::epoll}});
  for (const std::string& executor : executors()) {
    for (const char* flag : {"--pipeline=1", "--pipeline=4", "--rate=1M", "--template"}) {
      const auto allocations_for = [&](std::uint64_t requests) {
        const std::uint64_t before = test::allocations();
        const summary outcome = run({.url = "http://" + server.authority() + "/a",
                                     .threads = 1,
                                     .requests = requests,
                                     .flags = {"--executor", executor, "--timeout=60s", flag}});
        REQUIRE(outcome.responses() == requests);
        return test::allocations() - before;
      };
      INFO(executor << ' ' << flag);
      allocations_for(1);  // builds what is built only once
      // The longer run may touch more rows of the histograms, and cut more intervals.
      CHECK(allocations_for(21000) < allocations_for(1000) + 400);
    }
  }
#endif
}

TEST_CASE("a program builds a plan and reads the result") {
  const serve::embedded_server server({.executor = {io::executor_kind::epoll}});
  std::atomic<int> setups = 0;
  plan what{.url = "http://" + server.authority(),
            .connections = 4,
            .requests = 200,
            .args = {"/x"},
            .flags = {"--check", "checks>=100%"}};
  what.setup = [&](user& u) -> task<> {
    const auto reply = co_await u.send(http::get("/"));
    if (reply.ok()) ++setups;
  };
  what.scenarios.emplace_back("visit", [&](user& u) -> task<> {
    const auto reply = co_await u.send(u.step("page"), http::get(u.args().at(0)));
    u.check("after the set-up",
            setups == 1 && reply.body() == "Hello, world\n" && reply.header("SERVER") == "cowrk");
  });

  const summary outcome = run(what);
  CHECK(outcome.passed());
  CHECK(outcome.responses() == 200);
  CHECK(outcome.step("page").statuses().at(200) == 200);
  CHECK(outcome.latency(50) <= outcome.latency(100));
  CHECK_THROWS_AS(outcome.step("other"), std::out_of_range);
  what.flags = {"--timeout", "soon"};
  CHECK_REFUSED(run(what), "--timeout");
}

TEST_CASE("a scenario that catches an exception from a send can send again") {
  const serve::embedded_server server({.executor = {io::executor_kind::epoll}});
  std::atomic<int> caught = 0;
  plan what{.url = "http://" + server.authority(),
            .connections = 1,
            .duration = 60s,
            .flags = {"--http2", "--timeout=60s"}};
  what.setup = [&](user& u) -> task<> {
    while (caught < 3) {
      try {
        co_await u.send(http::get("/"));
      } catch (const setup_error&) {
        ++caught;
      }
    }
  };
  what.scenarios.emplace_back("visit", [](user& u) -> task<> { co_await u.send(http::get("/")); });
  CHECK_REFUSED(run(what), "does not speak HTTP/2");
  CHECK(caught == 3);
}

/// Answers each request well or badly, as the dice fall.
class unruly_server {
 public:
  unruly_server(std::uint64_t seed, bool misbehaves) : random_(seed), misbehaves_(misbehaves) {}
  unruly_server(const unruly_server&) = delete;
  unruly_server& operator=(const unruly_server&) = delete;
  ~unruly_server() { stop_ = true; }

  [[nodiscard]] std::string url() const { return "http://" + listener_.address.text(); }

  std::atomic<std::uint64_t> whole_replies = 0;

 private:
  task<> accept_all(io::executor& loop) {
    io::socket listening(loop, std::move(listener_.fd));
    while (true) {
      result<descriptor> peer = co_await listening.accept();
      if (peer) loop.spawn(converse(io::socket(loop, std::move(*peer))));
    }
  }

  task<> converse(io::socket peer) {
    std::string requests;
    for (bool open = true; open;) {
      const std::size_t end = requests.find("\r\n\r\n");
      if (end == std::string::npos) {
        const result<io::lease> received = co_await peer.recv();
        requests += received->bytes();
        open = static_cast<bool>(received);
      } else {
        requests.erase(0, end + 4);
        open = co_await answer(peer);
      }
    }
  }

  task<bool> answer(io::socket& peer) {
    const std::size_t size = random_() % 8 == 0 ? 60000 : random_() % 50;
    const std::string body(size, 'x');
    std::string reply = fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", size, body);
    if (size % 3 == 1)
      reply = fmt::format("HTTP/1.1 404 No\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n",
                          size, body);
    enum fate : std::uint8_t { stall, reset, half_close, truncate, rubbish };
    const std::uint64_t dice = misbehaves_ ? random_() % 25 : UINT64_MAX;
    if (dice == stall) co_await peer.loop().sleep_for(60ms);
    if (dice == reset) test::reset_on_close(peer.fd());
    if (dice == rubbish) reply = "rubbish";
    if (dice == reset || dice == half_close || dice == truncate) reply.resize(random_() % reply.size());
    if (dice == stall || dice > rubbish) ++whole_replies;

    for (std::string_view rest = reply; !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + random_() % (rest.size() + 20));
      co_await io::send_all(peer, piece);
      rest.remove_prefix(piece.size());
      if (!rest.empty()) co_await peer.loop().sleep_for(50us);
    }
    if (dice == half_close) ::shutdown(peer.fd(), SHUT_WR);
    if (dice == half_close) co_await peer.loop().sleep_for(20ms);
    co_return dice == stall || dice > rubbish;
  }

  test::listener listener_;
  random_source random_;
  bool misbehaves_;
  std::atomic<bool> stop_ = false;
  std::jthread thread_{[this] {
    const auto loop = io::make_executor({.kind = io::executor_kind::epoll, .stop_flag = &stop_});
    loop->spawn(accept_all(*loop));
    loop->run();
  }};
};

TEST_CASE("responses that come in random pieces count the same on every executor") {
  std::optional<std::pair<std::map<int, std::uint64_t>, std::uint64_t>> first;
  for (const std::string& executor : executors()) {
    const unruly_server server(1, false);
    const summary outcome =
        run({.url = server.url(),
             .connections = 1,
             .requests = 300,
             .flags = {"--executor", executor, "--pipeline=3", "--recv-buffer=97", "--timeout=60s"}});
    const metrics::run_result result = report::parse_results(outcome.json()).front();
    if (!first) first = {result.status, result.bytes_read};
    INFO(executor);
    CHECK(result.requests.responses == 300);
    CHECK((first == std::pair(result.status, result.bytes_read)));
  }
}

TEST_CASE("against a server that stalls, resets, half-closes, truncates and drips, the books balance") {
  std::uint64_t seed = 0;
  for (const std::string& executor : executors()) {
    for (const char* flag : {"--pipeline=4", "--abort-on-timeout", "--rate=5k", "--recv=oneshot"}) {
      INFO(executor << ' ' << flag);
      const auto descriptors = test::open_descriptors();
      {
        const unruly_server server(++seed, true);
        const summary outcome = run({.url = server.url(),
                                     .connections = 16,
                                     .duration = 20s,
                                     .requests = 500,
                                     .flags = {"--executor", executor, "--timeout=30ms", flag}});
        const metrics::run_result result = report::parse_results(outcome.json()).front();
        const metrics::request_counts& counts = result.requests;
        CHECK(counts.sent == 500);
        CHECK(counts.sent == counts.responses + counts.failed + counts.unfinished);
        CHECK(counts.responses <= server.whole_replies);
        CHECK(counts.failed > 0);
        CHECK(counts.failed <= result.errors.read + result.errors.write + result.errors.timeout);
        CHECK(result.latency.count() >= counts.responses);
        CHECK(result.latency.count() <= counts.responses + result.errors.timeout);
      }
      CHECK(test::open_descriptors() == descriptors);
    }
  }
}

}  // namespace cowrk::run_test
