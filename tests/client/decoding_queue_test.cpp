#include "client/decoding_queue.hpp"

#include "support/catch.hpp"
#include "support/client_rig.hpp"
#include "wire/content_decoder.hpp"
#include "wire/websocket/deflate.hpp"

namespace cowrk::decoding_queue_test {

using namespace std::chrono_literals;
using namespace std::string_literals;

/// In the coding "deflate", without zlib's header.
std::string deflated(std::string_view plain) {
  wire::message_deflater deflater({});
  return std::string(deflater.deflate(plain)) + "\0\0\xff\xff\x03\0"s;
}

TEST_CASE("decoding: a decoder stops within a block of its allowance, and loses nothing") {
  std::string plain;
  for (int i = 0; i < 200'000; ++i) plain += std::to_string(i % 1000);
  const std::string packed = deflated(deflated(plain));
  const std::size_t piece_size = GENERATE(7, 1'000'000);
  wire::content_decoder decoder("deflate,deflate");
  std::string made;
  const auto keep = [&](std::string_view bytes) {
    made += bytes;
    return error{};
  };
  for (std::string_view rest = packed; !rest.empty() || decoder.is_behind();) {
    const std::string piece(rest.substr(0, piece_size));
    rest.remove_prefix(piece.size());
    const std::size_t before = made.size();
    std::size_t allowance = 100;
    REQUIRE(!decoder.feed(piece, allowance, keep));
    REQUIRE(made.size() - before < 100 + 16384);
  }
  CHECK(!decoder.finish());
  CHECK((made == plain));
}

TEST_CASE("decoding: a message is inflated over as many calls as it takes") {
  wire::message_deflater deflater({});
  wire::message_inflater inflater;
  for (const std::size_t size : {0, 1, 16384, 16385, 100'000}) {
    const std::string plain(size, 'x');
    std::size_t allowance = 0;
    result<bool> is_whole = inflater.inflate(std::string(deflater.deflate(plain)), allowance);
    std::size_t calls = 0;
    for (; is_whole && !*is_whole; ++calls) is_whole = inflater.inflate({}, allowance = 1);
    CHECK(calls > size / 16384);
    CHECK((is_whole && inflater.output() == plain));
  }
}

TEST_CASE("decoding: no turn of the loop decodes more than its share") {
  constexpr std::size_t streams = 5;
  constexpr std::size_t events_each = 50'000;
  const std::string event = "data: " + std::string(92, 'x') + "\n\n";
  std::string plain;
  for (std::size_t i = 0; i < events_each; ++i) plain += event;
  const std::string body = deflated(plain);

  test::client_rig rig;
  rig.options.replies.are = client::reply_kind::events;
  rig.add("GET");
  rig.server->script = [&](test::conversation& with) {
    with.client.write(
        fmt::format("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
                    "Content-Encoding: deflate\r\nContent-Length: {}\r\n\r\n{}",
                    body.size(), body));
  };

  struct counter final : client::response_sinks, wire::response_sink {
    wire::response_sink& at(std::size_t /*position*/) override { return *this; }
    bool on_head(unsigned /*status*/, std::string_view /*head*/) override { return true; }
    error on_data(std::string_view /*bytes*/) override { return {}; }
    bool on_stream_start() override { return true; }
    error on_event(const wire::event& /*latest*/) override {
      ++by_turn[loop->turns()];
      return {};
    }
    void on_end() override {}

    io::executor* loop = nullptr;
    std::map<std::uint64_t, std::size_t> by_turn;
  };
  std::array<counter, streams> counters;
  std::vector<std::unique_ptr<client::channel>> channels;
  for (counter& each : counters) {
    each.loop = &rig.loop;
    rig.loop.spawn(
        rig.send(*channels.emplace_back(client::make_http1_channel(rig.context, rig.route)), 1, &each));
  }
  const metrics::run_result figures = rig.run();
  CHECK(figures.requests.responses == streams);
  REQUIRE(figures.events == streams * events_each);

  std::map<std::uint64_t, std::size_t> by_turn;
  for (const counter& each : counters) {
    for (const auto& [turn, events] : each.by_turn) by_turn[turn] += events;
  }
  // Each event is charged its own 100 bytes and as many again. The two allowances may each be passed by a
  // block.
  constexpr std::size_t most_bytes = (4096 + 256 + 2 * 32) * 1024;
  for (const auto& [turn, events] : by_turn) REQUIRE(events * 200 < most_bytes);
}

TEST_CASE("decoding: streams take turns, and a body keeps its place") {
  using progress = client::decoding_job::progress;
  struct job final : client::decoding_job {
    job(client::decoding_queue& owner, std::string& log, char own_name, progress unfinished)
        : queue(owner), order(log), name(own_name), until_done(unfinished) {
      queue.add(*this);
    }
    progress decode_more() override {
      order += name;
      queue.allowance() = 0;
      return --turns_left > 0 ? until_done : progress::done;
    }

    client::decoding_queue& queue;
    std::string& order;
    char name;
    progress until_done;
    int turns_left = 3;
  };
  test::client_rig rig;
  std::string order;
  job first(rig.context.decoding, order, 'a', progress::gives_way);
  job body(rig.context.decoding, order, 'B', progress::keeps_place);
  job second(rig.context.decoding, order, 'c', progress::gives_way);
  rig.run();
  CHECK(order == "aBBBcacac");
}

}  // namespace cowrk::decoding_queue_test
