// Random races between receives that are often ready together. Whoever wins, all that was sent must arrive.

#include <cowrk/channel.hpp>
#include <cowrk/random.hpp>

#include <array>
#include <span>

#include "support/loops.hpp"

namespace cowrk::races_test {

using namespace std::chrono_literals;

enum source : std::uint8_t {
  first_channel,
  second_channel,
  lines,
  views,
  datagrams,
  connections,
  joins,
  sources
};

constexpr std::size_t rounds = 25;

struct world {
  event_loop& loop;
  random_source dice;
  listener door = loop.listen("127.0.0.1:0");
  udp_socket mailbox = loop.bind_udp("127.0.0.1:0");
  std::array<channel<char>, 2> channels{channel<char>(1), channel<char>(3)};
  std::array<stream, 2> inputs;
  std::array<stream, 2> outputs;
  /// Its task ends with the next value of `to_join`.
  task_handle<std::optional<char>> joined;
  channel<char> to_join{1};
  std::array<std::string, sources> received;

  duration moment() { return dice.between(0, 1) * dice.between(0, 200) * 1us; }
};

/// What a race has taken. It is empty if a timer has won.
struct piece {
  source from = first_channel;
  std::string bytes;
};

task<piece> take_from(world& in, source from) {
  piece taken{from};
  if (from <= second_channel) {
    const std::optional<char> value = co_await in.channels.at(from).recv();
    taken.bytes = value.value_or('?');
  } else if (from == lines) {
    const result<std::string> line = co_await in.inputs[0].recv_until("\n");
    taken.bytes = line->substr(0, 1);
  } else if (from == views) {
    const result<std::string_view> view = co_await in.inputs[1].recv_view();
    taken.bytes = *view;
  } else if (from == datagrams) {
    const result<datagram> note = co_await in.mailbox.recv();
    taken.bytes = note->bytes;
  } else if (from == connections) {
    const result<stream> peer = co_await in.door.accept();
    taken.bytes = static_cast<char>(peer ? 'a' + in.received[connections].size() : '?');
  } else {
    const std::optional<char> value = co_await in.joined.join();
    taken.bytes = value.value_or('?');
    in.joined = in.loop.spawn(in.to_join.recv());
  }
  co_return taken;
}

task<piece> take_nothing(duration time) {
  co_await sleep(time);
  co_return piece();
}

/// A tree of races and timeouts, with one leaf for each of those sources.
task<piece> race(world& in, std::span<const source> among) {
  const std::int64_t shape = in.dice.between(0, 5);
  piece taken;
  if (shape == 0) {
    const result<piece> timed = co_await with_timeout(in.moment(), race(in, among));
    taken = *timed;
  } else if (shape == 1) {
    const auto first = co_await when_any(take_nothing(in.moment()), race(in, among));
    if (first.index() == 1) taken = std::get<1>(first);
  } else if (among.size() == 1) {
    taken = co_await take_from(in, among[0]);
  } else {
    const auto cut = static_cast<std::size_t>(in.dice.between(1, std::ssize(among) - 1));
    const auto first = co_await when_any(race(in, among.first(cut)), race(in, among.subspan(cut)));
    taken = first.index() == 0 ? std::get<0>(first) : std::get<1>(first);
  }
  co_return taken;
}

task<> feed(world& in, source to) {
  for (char letter = 'a'; letter < static_cast<char>('a' + rounds); ++letter) {
    co_await sleep(in.moment());
    const std::string text(1, letter);
    if (to <= second_channel) co_await in.channels.at(to).send(letter);
    if (to == lines) co_await in.outputs[0].send(text);
    if (to == lines) co_await in.outputs[0].send("\n");
    if (to == views) co_await in.outputs[1].send(text);
    if (to == datagrams) co_await in.mailbox.send(text, in.mailbox.address());
    if (to == connections) std::ignore = co_await connect("tcp://" + in.door.address());
    if (to == joins) co_await in.to_join.send(letter);
  }
}

task<> take_all(world& in) {
  for (std::size_t i = 0; i < in.inputs.size(); ++i) {
    auto [output, input] = co_await when_all(connect("tcp://" + in.door.address()), in.door.accept());
    in.outputs.at(i) = std::move(*output);
    in.inputs.at(i) = std::move(*input);
  }
  in.joined = in.loop.spawn(in.to_join.recv());
  std::vector<source> all;
  while (all.size() < sources) in.loop.spawn(feed(in, all.emplace_back(static_cast<source>(all.size()))));
  for (std::size_t bytes = 0; bytes < rounds * sources;) {
    std::shuffle(all.begin(), all.end(), in.dice);
    const piece taken = co_await race(in, all);
    in.received.at(taken.from) += taken.bytes;
    bytes += taken.bytes.size();
  }
}

TEST_CASE("no race or timeout loses a value, a byte, a datagram or a connection") {
  const char* const executor = test::any_executor();
  std::string sent;
  while (sent.size() < rounds) sent += static_cast<char>('a' + sent.size());
  event_loop loop(executor);
  for (std::uint64_t seed = 1; seed <= 15; ++seed) {
    INFO(executor << ", seed " << seed);
    world in{loop, random_source(seed)};
    // What is lost is waited for in vain.
    const error failure = loop.run(with_timeout(30s, take_all(in)));
    for (const std::string& received : in.received) CHECK(received == sent);
    REQUIRE(!failure);
  }
}

}  // namespace cowrk::races_test
