// The timing rules of the xdp executor's TCP. `cowrk-sim tcp` tries it against a bad network.

#include <cerrno>

#include "sim/tcp/rig.hpp"
#include "support/catch.hpp"

namespace cowrk::tcp_test {

using namespace std::chrono_literals;
using sim::tcp::packet;
using numbers = std::vector<std::int64_t>;

/// Both sides count their bytes from zero. The round trip is 10 ms, and the MSS 1,000.
struct connected : sim::tcp::rig {
  connected() {
    output();
    advance_to(now + 10ms);
    hear(packet{connection.port, UINT32_MAX, 0, packet::syn | packet::ack, 60000,
                std::string("\2\4\3\xe8\4\2\1\1", 8)});
    output();
  }

  void answer(std::uint32_t seq, std::uint32_t acknowledged, std::string payload = {}, unsigned flags = 0) {
    hear(packet{connection.port, seq, acknowledged, flags | packet::ack, window, {}, std::move(payload)});
  }
  /// The sequence numbers of what goes out now.
  numbers sent() {
    numbers all;
    for (const packet& each : output()) all.push_back(static_cast<std::int32_t>(each.seq));
    return all;
  }

  io::xdp::tcp_connection& connection = connect(UINT32_MAX);
  std::uint16_t window = 60000;
};

/// The milliseconds between the next packets that timers send.
numbers gaps(sim::tcp::rig& client, std::size_t count) {
  numbers all;
  for (time_point last = client.now; all.size() < count && client.stack.next_timer() != never;) {
    client.advance_to(client.stack.next_timer());
    if (!client.output().empty()) all.push_back((client.now - std::exchange(last, client.now)) / 1ms);
  }
  return all;
}

TEST_CASE("a SYN is repeated six times, and then the connect fails") {
  sim::tcp::rig client;
  const io::xdp::tcp_connection& connection = client.connect(7);
  client.output();
  CHECK(gaps(client, 9) == numbers{1000, 2000, 4000, 8000, 16000, 32000});
  CHECK(connection.failure == ETIMEDOUT);
  CHECK(client.stack.retransmissions() == 6);
}

TEST_CASE("a server that remembers the port is reset, and asked again at once") {
  sim::tcp::rig client;
  const io::xdp::tcp_connection& connection = client.connect(7);
  client.output();
  client.hear(packet{connection.port, 1, 5000, packet::ack});
  const packet reset = client.output().at(0);
  CHECK((reset.flags == packet::rst && reset.seq == 5000));
  CHECK(gaps(client, 1) == numbers{10});
}

TEST_CASE("the retransmission timeout is the round trip and 200 ms, and doubles") {
  connected client;
  client.stack.send(client.connection, "request");
  client.output();
  CHECK(gaps(client, 3) == numbers{210, 420, 840});
  CHECK(client.stack.retransmissions() == 3);
}

TEST_CASE("ten segments go first, and the third duplicate ACK repeats one at once and halves the window") {
  connected client;
  client.stack.send(client.connection, std::string(40000, 'x'));
  CHECK(client.sent().size() == 10);
  client.answer(0, 0);
  CHECK(client.sent() == numbers{10000});
  client.answer(0, 0);
  CHECK(client.sent() == numbers{11000});
  client.answer(0, 0);
  CHECK(client.sent() == numbers{0});
  client.answer(0, 4000);
  CHECK(client.sent() == numbers{4000});
  client.answer(0, 12000);
  CHECK(client.sent().size() == 6);
  CHECK(client.stack.retransmissions() == 2);
}

TEST_CASE("a closed window is probed for as long as the server answers") {
  connected client;
  client.window = 0;
  client.answer(0, 0);
  client.stack.send(client.connection, "request");
  CHECK(client.sent().empty());
  CHECK(gaps(client, 2) == numbers{210, 420});
  for (int i = 0; i < 30; ++i) {
    client.answer(0, 0);
    CHECK(gaps(client, 1).size() == 1);
  }
  client.window = 100;
  client.answer(0, 0);
  CHECK(client.sent() == numbers{0});
  CHECK(client.stack.retransmissions() == 0);
}

TEST_CASE("an ACK rides on the next request, or waits 40 ms, or goes with the second segment") {
  connected client;
  client.answer(0, 0, "a");
  client.stack.send(client.connection, "b");
  CHECK(client.output().size() == 1);
  client.answer(1, 1, "c");
  CHECK(client.sent().empty());
  client.answer(2, 1, "d");
  CHECK(client.output().at(0).acknowledged == 3);
  client.answer(3, 1, "e");
  CHECK(client.sent().empty());
  CHECK(gaps(client, 1) == numbers{40});
  // The application has stopped answering, so nothing is gained by waiting.
  client.answer(4, 1, "f");
  CHECK(client.output().at(0).acknowledged == 5);
}

TEST_CASE("each segment beyond a gap gets an ACK that says what has come") {
  connected client;
  client.answer(2, 0, "c");
  client.answer(5, 0, "f");
  const std::vector<packet> acks = client.output();
  REQUIRE(acks.size() == 2);
  CHECK(acks[1].options == std::string("\1\1\5\x12\0\0\0\5\0\0\0\6\0\0\0\2\0\0\0\3", 20));
  client.answer(0, 0, "abcde");
  CHECK(client.connection.unread.bytes() == "abcdef");
}

TEST_CASE("only a reset with the exact number ends a connection") {
  connected client;
  client.answer(5, 0, {}, packet::rst);
  CHECK((client.sent().size() == 1 && client.connection.failure == 0));
  client.answer(0, 0, {}, packet::rst);
  CHECK((client.connection.failure == ECONNRESET && client.ports_in_use.empty()));
}

TEST_CASE("a close is a reset if input is unread, or if the server never closes") {
  connected client;
  if (GENERATE(false, true)) {
    client.answer(0, 0, "unread");
    client.stack.close(client.connection);
    CHECK(client.output().at(0).has(packet::rst));
  } else {
    client.stack.close(client.connection);
    CHECK(client.output().at(0).has(packet::fin));
    client.answer(0, 1);
    CHECK(gaps(client, 2) == numbers{10000});
  }
  CHECK(client.ports_in_use.empty());
}

TEST_CASE("an idle connection takes under 1 KB") {
  STATIC_REQUIRE(sizeof(io::xdp::tcp_connection) + sizeof(io::socket_state) +
                     std::size_t{2} * io::xdp::byte_queue::kept_when_empty <
                 950);
}

}  // namespace cowrk::tcp_test
