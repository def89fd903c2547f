#include "support/catch.hpp"
#include "support/client_rig.hpp"

namespace cowrk::ordered_channel_test {

using namespace std::chrono_literals;
using test::causes;
using test::conversation;
using test::counts;
using test::counts_of;
using strings = std::vector<std::string>;

constexpr std::string_view ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

struct http1_rig : test::client_rig {
  /// Calls `answer` for each head that arrives, with its number on that connection.
  template <class Answer>
  void on_request(Answer answer) {
    server->script = [answer](conversation& with) {
      std::size_t heads = 0;
      for (std::size_t at = 0; (at = with.arrived().find("\r\n\r\n", at)) != std::string_view::npos; at += 4)
        ++heads;
      while (with.handled < heads) answer(with.client, ++with.handled);
    };
  }

  metrics::run_result send_and_run(int times = 1, client::response_sinks* sinks = nullptr) {
    loop.spawn(send(*channel, times, sinks));
    return run();
  }

  std::unique_ptr<client::channel> channel = client::make_http1_channel(context, route);
};

TEST_CASE("an HTTP/1.1 channel times each response of a pipeline, and shows it to the sink") {
  http1_rig rig;
  rig.add("GET");
  rig.add("HEAD");
  rig.on_request([](sim::link& client, std::size_t nth) {
    client.net.after(nth * 10ms,
                     [&client, nth] { client.write(nth == 1 ? ok : ok.substr(0, ok.size() - 2)); });
  });
  test::response_log log;
  const metrics::run_result result = rig.send_and_run(1, &log);
  CHECK(log.seen == strings{"200 ok", "200 "});
  CHECK(result.latency.min() == 10'000);
  CHECK(result.latency.max() == 20'000);
  CHECK(result.bytes_written == rig.server->conversations.at(0).sent.size());
}

TEST_CASE("an HTTP/1.1 channel sends again what an announced close left unanswered") {
  http1_rig rig;
  for (int i = 0; i < 3; ++i) rig.add("GET");
  rig.on_request([](sim::link& client, std::size_t nth) {
    if (nth <= 2)
      client.write(nth == 1 ? ok : "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
  });
  const metrics::run_result result = rig.send_and_run();
  CHECK(counts_of(result) == counts{3, 3, 0, 0, 0, 1});
  CHECK(result.errors.total() == 0);
  CHECK(rig.server->conversations.size() == 2);
}

TEST_CASE("an HTTP/1.1 channel fails a request that the server dropped, and reconnects for the next") {
  http1_rig rig;
  rig.add("GET");
  rig.on_request([](sim::link& client, std::size_t nth) { nth == 3 ? client.reset() : client.write(ok); });
  const metrics::run_result result = rig.send_and_run(5);
  CHECK(counts_of(result) == counts{5, 4, 1, 0, 0, 0});
  CHECK(result.errors.causes == causes{{"connection_reset", 1}});
}

TEST_CASE("an HTTP/1.1 channel sends a shared body whole through a narrow window, also to a proxy") {
  const std::string body(100'000, 'b');
  const bool by_proxy = GENERATE(false, true);
  http1_rig rig;
  rig.loop.net.conditions.window = 7000;
  rig.route.forwarded = by_proxy;
  rig.add("PUT", "/a", {}, body);
  rig.add("PUT", "/a", {}, body);
  const std::string one = fmt::format("PUT {}/a HTTP/1.1\r\nContent-Length: 100000\r\n\r\n{}",
                                      by_proxy ? "http://127.0.0.1:8000" : "", body);
  rig.server->script = [&](conversation& with) {
    for (; with.handled < with.arrived().size() / one.size(); ++with.handled) with.client.write(ok);
  };
  CHECK(counts_of(rig.send_and_run()) == counts{2, 2, 0, 0, 0, 0});
  CHECK(rig.batch.text.own.size() < 200);
  CHECK((rig.server->conversations.at(0).sent == one + one));
}

TEST_CASE("an HTTP/1.1 channel cancels an upload that was answered, and that the server no longer reads") {
  const std::string body(100'000, 'b');
  http1_rig rig;
  rig.loop.net.conditions.window = 7000;
  rig.add("PUT", "/", {}, body);
  rig.on_request([](sim::link& client, std::size_t /*nth*/) {
    client.stop_reading();
    client.write("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n");
  });
  const metrics::run_result result = rig.send_and_run(2);
  CHECK(result.status == std::map<int, std::uint64_t>{{413, 2}});
  CHECK(result.errors.causes.empty());
  CHECK(rig.server->conversations.size() == 2);
}

TEST_CASE("a POST that an idle close overtook goes again only if the server's socket turned it away") {
  const bool reads_on = GENERATE(false, true);
  http1_rig rig;
  rig.loop.net.conditions.delay = 1ms;
  rig.add("POST");
  rig.on_request([reads_on](sim::link& client, std::size_t nth) {
    client.write(ok);
    if (nth == 2) reads_on ? client.half_close() : client.close();
  });
  CHECK(counts_of(rig.send_and_run(3)) == (reads_on ? counts{3, 2, 1, 0, 0, 0} : counts{3, 3, 0, 0, 0, 1}));
}

TEST_CASE("nothing follows a request that says Connection: close, whatever the response says") {
  http1_rig rig;
  rig.add("GET");
  rig.add("GET", "/", {{"Connection", "Close"}});
  rig.add("GET");
  rig.on_request([](sim::link& client, std::size_t /*nth*/) { client.write(ok); });
  CHECK(counts_of(rig.send_and_run()) == counts{3, 3, 0, 0, 0, 0});
  CHECK(rig.server->conversations.at(0).handled == 2);
  CHECK(rig.server->conversations.at(1).handled == 1);
}

TEST_CASE("after a large body, a line break is harmless and anything else is unexpected") {
  const std::string surplus = GENERATE("\r\n", "\n", "oops");
  http1_rig rig;
  rig.add("GET");
  rig.on_request([&](sim::link& client, std::size_t /*nth*/) {
    client.write("HTTP/1.1 200 OK\r\nContent-Length: 30000\r\n\r\n" + std::string(30000, 'x') + surplus);
  });
  const metrics::run_result result = rig.send_and_run(4);
  CHECK(result.requests.responses == 4);
  CHECK(result.errors.causes == (surplus == "oops" ? causes{{"unexpected_data", 4}} : causes{}));
}

TEST_CASE("a channel follows its route to a new address") {
  http1_rig rig;
  rig.add("GET");
  rig.on_request([&](sim::link& client, std::size_t nth) {
    if (nth == 2) rig.route.move_to(net::resolve("127.0.0.2", "8000").front());
    client.write(ok);
  });
  CHECK(counts_of(rig.send_and_run(6)) == counts{6, 6, 0, 0, 0, 0});
  CHECK(rig.server->conversations.size() == 2);
  CHECK(rig.server->conversations.at(1).handled == 4);
}

TEST_CASE("a channel spaces its attempts to connect, or gives the batch up") {
  http1_rig rig;
  rig.retries_connect = GENERATE(true, false);
  rig.add("GET");
  rig.on_request([](sim::link& client, std::size_t /*nth*/) { client.write(ok); });
  rig.server->answer = sim::host::greeting::refuse;
  rig.loop.net.after(200ms, [&] { rig.server->answer = sim::host::greeting::accept; });
  const metrics::run_result result = rig.send_and_run();
  // At 0, 1, 3, 7, 15, 31, 63, 127 and 191 ms.
  CHECK(result.errors.causes == causes{{"connection_refused", rig.retries_connect ? 9 : 1}});
  CHECK(counts_of(result) == (rig.retries_connect ? counts{1, 1, 0, 0, 0, 0} : counts{0, 0, 0, 0, 1, 0}));
}

TEST_CASE("an echo channel counts an echo that differs as an error") {
  test::client_rig rig;
  const auto channel = client::make_echo_channel(rig.context, rig.route);
  wire::add_message(rig.batch, "ping");
  wire::add_message(rig.batch, "pong");
  rig.server->script = [](conversation& with) {
    with.client.write(with.handled++ == 0 ? "pingpong" : "pingping");
  };
  rig.loop.spawn(rig.send(*channel, 2));
  const metrics::run_result result = rig.run();
  CHECK(counts_of(result) == counts{4, 3, 1, 0, 0, 0});
  CHECK(result.errors.causes == causes{{"echo_mismatch", 1}});
}

}  // namespace cowrk::ordered_channel_test
