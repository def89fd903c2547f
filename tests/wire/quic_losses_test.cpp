#include "wire/http3/quic_losses.hpp"

#include "support/catch.hpp"

namespace cowrk::quic_losses_test {

/// A short header with a packet number of one byte.
std::string header(unsigned number) { return '\x40' + std::string("someone") + static_cast<char>(number); }

/// An ACK frame for those ranges, the highest first. Each number takes two bytes.
std::string ack(const std::vector<std::pair<unsigned, unsigned>>& ranges) {
  std::string frame = "\x02";
  const auto add = [&](std::size_t number) {
    frame += {static_cast<char>(0x40U | number >> 8U), static_cast<char>(number)};
  };
  add(ranges[0].second);
  add(0);
  add(ranges.size() - 1);
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (i > 0) add(ranges[i - 1].first - ranges[i].second - 2);
    add(ranges[i].second - ranges[i].first);
  }
  return frame;
}

struct rig {
  void send(unsigned first, unsigned last) {
    for (unsigned number = first; number <= last; ++number) counter.on_send(header(number));
  }
  std::uint64_t lost_after(std::string_view frames) {
    counter.on_receive(header(0), frames);
    return counter.take_count();
  }

  wire::quic_loss_counter counter;
};

TEST_CASE_METHOD(rig, "a QUIC packet is lost once the third after it has arrived, and counts once") {
  send(0, 20);
  CHECK(lost_after(ack({{0, 4}})) == 0);
  CHECK(lost_after(ack({{6, 7}, {0, 4}})) == 0);
  CHECK(lost_after(ack({{6, 8}, {0, 4}})) == 1);
  CHECK(lost_after(ack({{6, 8}, {0, 4}})) == 0);
  CHECK(lost_after(ack({{17, 20}, {12, 13}, {6, 9}, {0, 4}})) == 5);
}

TEST_CASE_METHOD(rig, "a QUIC packet is lost also if the server no longer repeats the ranges below it") {
  send(0, 20);
  CHECK(lost_after(ack({{0, 4}})) == 0);
  CHECK(lost_after(ack({{6, 6}})) == 0);
  CHECK(lost_after(ack({{7, 12}})) == 1);
}

TEST_CASE_METHOD(rig, "an ACK frame is found behind other frames") {
  using namespace std::string_literals;
  const std::string padding_and_ping = "\0\0\x01"s;
  const std::string stream = "\x0e\x04\x40\x99\x03\x02\x02\x02";
  const std::string new_id = "\x18\x01\x01\x04" + std::string(20, '\x02');
  const std::string before = padding_and_ping + stream + new_id + "\x11\x02\x02";
  send(0, 20);
  CHECK(lost_after("\x08\x04" + ack({{20, 20}})) == 0);
  CHECK(lost_after(before + ack({{7, 20}, {0, 4}})) == 2);
}

TEST_CASE_METHOD(rig, "a probe of the path's MTU is not counted as lost") {
  send(0, 5);
  counter.excuse_last();
  send(6, 20);
  CHECK(lost_after(ack({{7, 20}, {0, 4}})) == 1);
}

TEST_CASE_METHOD(rig, "a QUIC packet that was only overtaken is not lost") {
  send(0, 20);
  CHECK(lost_after(ack({{6, 7}, {0, 4}})) == 0);
  CHECK(lost_after(ack({{0, 20}})) == 0);
}

TEST_CASE_METHOD(rig, "QUIC packet numbers that were skipped are not lost, also past a wrap of the header") {
  send(0, 299);
  send(302, 320);
  CHECK(lost_after(ack({{303, 320}, {0, 299}})) == 1);
}

TEST_CASE_METHOD(rig,
                 "an ACK frame that is cut short or names an unsent packet counts no more than was sent") {
  send(0, 20);
  CHECK(lost_after(ack({{900, 1000}, {0, 4}})) == 0);
  const std::string whole = ack({{17, 20}, {0, 4}});
  const auto size = GENERATE_COPY(range(std::size_t{0}, whole.size()));
  CHECK(lost_after(whole.substr(0, size)) <= 20);
}

}  // namespace cowrk::quic_losses_test
