#include "sim/http2_frames.hpp"
#include "support/catch.hpp"
#include "support/client_rig.hpp"

namespace cowrk::http2_channel_test {

using namespace std::chrono_literals;
namespace h2 = sim::h2;
using test::causes;
using test::conversation;
using test::counts;
using test::counts_of;

std::string ok(std::uint32_t stream) { return h2::status_frame(stream, 200, h2::end_stream); }

struct http2_rig : test::client_rig {
  http2_rig() { add("GET"); }

  /// Greets each connection, and calls `answer` for each stream that opens.
  template <class Answer>
  void on_stream(Answer answer, std::uint32_t limit = 100) {
    server->script = [answer, limit](conversation& with) {
      if (with.handled == 0) {
        with.client.write(h2::greeting(limit));
        with.handled = h2::preface_size;
      }
      while (with.handled < with.arrived().size()) {
        const std::string_view frame = with.arrived().substr(with.handled);
        with.handled += h2::frame_head_size + h2::from_big_endian(frame.substr(0, 3));
        if (frame[3] == h2::headers) answer(with.client, h2::from_big_endian(frame.substr(5, 4)));
      }
    };
  }

  metrics::run_result run_users(int users, int times) {
    for (int i = 0; i < users; ++i) loop.spawn(send(*channel, times));
    return run();
  }

  std::unique_ptr<client::channel> channel = client::make_multiplexed_channel(context, route);
};

TEST_CASE("an HTTP/2 channel's users share a connection, and each stream has its own time") {
  http2_rig rig;
  rig.on_stream([](sim::link& client, std::uint32_t stream) {
    client.net.after(stream == 1 ? 30ms : 10ms, [&client, stream] { client.write(ok(stream)); });
  });
  const metrics::run_result result = rig.run_users(3, 1);
  CHECK(counts_of(result) == counts{3, 3, 0, 0, 0, 0});
  CHECK(result.latency.sum() == 50'000);
  CHECK(rig.server->conversations.size() == 1);
}

TEST_CASE("an HTTP/2 channel shows a sink the head, the data and the trailers") {
  http2_rig rig;
  rig.on_stream([](sim::link& client, std::uint32_t stream) {
    using namespace std::string_view_literals;
    client.write(h2::status_frame(stream, 103, 0) + h2::status_frame(stream, 201, 0) +
                 h2::frame(h2::data, 0, stream, "bo") + h2::frame(h2::data, 0, stream, "dy") +
                 h2::frame(h2::headers, h2::end_headers | h2::end_stream, stream, "\0\3sum\1x"sv));
  });
  struct transcript final : client::response_sinks, wire::response_sink {
    wire::response_sink& at(std::size_t /*position*/) override { return *this; }
    bool on_head(unsigned status, std::string_view /*head*/) override {
      text += std::to_string(status);
      return wants_body;
    }
    error on_data(std::string_view bytes) override { return text.append(" ").append(bytes), error{}; }
    error on_trailer(std::string_view name, std::string_view value) override {
      return text.append(" ").append(name).append(value), error{};
    }
    void on_end() override { text += " end"; }

    bool wants_body = false;
    std::string text;
  } sink;
  sink.wants_body = GENERATE(true, false);
  rig.loop.spawn(rig.send(*rig.channel, 1, &sink));
  rig.run();
  CHECK(sink.text == (sink.wants_body ? "201 bo dy sumx end" : "201 end"));
}

TEST_CASE("after a GOAWAY, an HTTP/2 channel finishes the accepted streams and moves the others") {
  http2_rig rig;
  rig.on_stream([](sim::link& client, std::uint32_t stream) {
    if (client.id > 0) client.write(ok(stream));
    if (client.id > 0 || stream != 1) return;
    client.write(h2::goaway_frame(1));
    client.net.after(50ms, [&client] { client.write(ok(1)); });
  });
  const metrics::run_result result = rig.run_users(3, 1);
  CHECK(counts_of(result) == counts{3, 3, 0, 0, 0, 2});
  CHECK(result.errors.total() == 0);
  CHECK(result.latency.sum() == 50'000);
}

TEST_CASE("an HTTP/2 channel fails a request that is refused again and again") {
  http2_rig rig;
  rig.on_stream([](sim::link& client, std::uint32_t stream) {
    client.write(h2::reset_frame(stream, h2::refused_stream));
  });
  const metrics::run_result result = rig.run_users(1, 1);
  CHECK(counts_of(result) == counts{1, 0, 1, 0, 0, 5});
  CHECK(result.errors.causes == causes{{"h2_rst_stream_refused_stream", 1}});
}

TEST_CASE("an HTTP/2 channel's users take turns at a single stream") {
  http2_rig rig;
  rig.on_stream(
      [](sim::link& client, std::uint32_t stream) {
        client.net.after(1ms, [&client, stream] { client.write(ok(stream)); });
      },
      1);
  std::string order;
  const auto user = [&](char name) -> task<> {
    for (int i = 0; i < 3; ++i) {
      co_await rig.send(*rig.channel);
      order += name;
    }
  };
  for (const char name : {'a', 'b', 'c'}) rig.loop.spawn(user(name));
  rig.run();
  CHECK(order == "abcabcabc");
}

TEST_CASE("a wait for a stream ends at the timeout, and a connection that allows none is replaced") {
  http2_rig rig;
  rig.on_stream([](sim::link& client, std::uint32_t stream) {
    client.write((client.id == 0 ? h2::stream_limit_frame(0) : "") + ok(stream));
  });
  const metrics::run_result result = rig.run_users(1, 4);
  CHECK(counts_of(result) == counts{3, 3, 0, 0, 1, 0});
  CHECK(result.errors.causes == causes{{"timeout", 1}});
  CHECK(result.latency.max() == 2'000'000);
}

TEST_CASE("a silent HTTP/2 connection gets no more streams, but its late response still counts") {
  http2_rig rig;
  rig.options.abort_on_timeout = GENERATE(false, true);
  rig.on_stream([](sim::link& client, std::uint32_t stream) {
    client.net.after(client.id == 0 ? 5s : 1s, [&client, stream] { client.write(ok(stream)); });
  });
  const metrics::run_result result = rig.run_users(1, 3);
  CHECK(counts_of(result) ==
        (rig.options.abort_on_timeout ? counts{3, 2, 1, 0, 0, 0} : counts{3, 3, 0, 0, 0, 0}));
  CHECK(result.errors.causes == causes{{"timeout", 1}});
  CHECK(rig.server->conversations.size() == 2);
}

TEST_CASE("an HTTP/2 connection that takes no bytes is closed, although its server talks") {
  http2_rig rig;
  rig.options.abort_on_timeout = true;
  rig.loop.net.conditions.window = 100;
  rig.on_stream([](sim::link& client, std::uint32_t /*stream*/) {
    client.stop_reading();
    for (int i = 1; i < 50; ++i)
      client.net.after(i * 1s, [&client] { client.write(h2::stream_limit_frame(100)); });
  });
  rig.run_users(2, 10);
  CHECK(rig.server->conversations.size() > 1);
  CHECK(rig.server->conversations.front().client.socket == nullptr);
}

TEST_CASE("an HTTP/2 connection that is dropped before the server's settings is a connect error") {
  http2_rig rig;
  rig.on_stream([](sim::link& client, std::uint32_t stream) { client.write(ok(stream)); });
  rig.server->script = [serve = rig.server->script](conversation& with) {
    with.client.id < 2 ? with.client.close() : serve(with);
  };
  const metrics::run_result result = rig.run_users(1, 1);
  CHECK(result.errors.connect == 2);
  CHECK(counts_of(result) == counts{1, 1, 0, 0, 0, 0});
}

}  // namespace cowrk::http2_channel_test
