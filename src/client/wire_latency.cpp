#include "client/wire_latency.hpp"

namespace cowrk::client {

void start_wire_clock(io::socket& socket, const request_tracker& tracker) {
  io::packet_times& times = *socket.packet_times();
  times.sending_since = tracker.launched_at();
  // Bytes that leave later than this wait for the peer or the network, which is not our delay.
  times.sent = socket.loop().now();
}

void record_wire_latency(context& thread, io::socket& socket, const request_tracker& tracker,
                         std::size_t index, std::size_t count, time_point now) {
  if (thread.options.batch_latency) {
    if (index + count < tracker.size()) return;
    count = 1;
  }
  const io::packet_times& times = *socket.packet_times();
  // A request that is taken over from the warm-up is timed from the warm-up's end.
  const time_point earliest = thread.ledger.has_warmup() ? thread.ledger.counting_from() : time_point{};
  const time_point launched = std::max(tracker.launched_at(), earliest);
  const time_point sent = std::max(times.sent, earliest);
  if (times.received == never || times.received < sent) return;
  // The wait for a close that ends the body is the server's.
  const time_point noticed = times.at_end ? times.read_at : now;
  metrics::run_result& totals = tracker.recorder().totals;
  totals.wire_latency.record(to_microseconds(times.received - sent), count);
  totals.added_latency.record(to_microseconds((sent - launched) + (noticed - times.received)), count);
}

}  // namespace cowrk::client
