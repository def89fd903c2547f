#include "sim/tcp/trial.hpp"

#include <cerrno>

#include <fmt/format.h>

#include "sim/tcp/peer.hpp"
#include "sim/tcp/rig.hpp"

namespace cowrk::sim::tcp {
namespace {

using namespace std::chrono_literals;
using io::xdp::tcp_connection;

/// One connection, with the application at each of its ends.
struct conversation {
  tcp_connection* connection;
  std::uint16_t port;
  peer server;
  std::size_t to_send;
  std::size_t to_receive;
  /// It reads nothing before then, so that its window closes.
  time_point reads_from;
  std::size_t sent = 0;
  std::size_t received = 0;
};

class trial {
 public:
  trial(std::uint64_t seed, bool verbose) : random_(seed), client_(seed % 2 == 0), verbose_(verbose) {
    client_.way.mtu = chance(0.2) ? 1280 : 1500;
    client_.capacity = chance(0.5) ? 0 : 1'000'000;
    for (double* rate : {&loss_, &repeats_, &reordering_})
      *rate = chance(0.3) ? 0 : 0.15 * random_.fraction();
    for (auto left = random_.between(1, 3); left > 0; --left) {
      const std::size_t to_send = draw_size();
      const std::size_t to_receive = draw_size();
      tcp_connection& connection =
          client_.connect(static_cast<std::uint32_t>(-random_.between(0, static_cast<int>(to_send) + 2)));
      all_.push_back({&connection, connection.port, peer(random_, connection.port, to_receive), to_send,
                      to_receive, client_.now + (chance(0.3) ? 5s : 0s)});
      all_.back().server.refuses = chance(0.02);
    }
  }

  std::string run() {
    while (true) {
      time_point next = never;
      for (conversation& each : all_) next = std::min({next, use_connection(each), serve(each)});
      for (const packet& out : client_.output(static_cast<std::size_t>(random_.between(1, 40))))
        carry(out, true);
      if (client_.stack.has_output()) next = client_.now;
      next = std::min(
          {next, client_.stack.next_timer(), in_transit_.empty() ? never : in_transit_.begin()->first});
      if (next == never) return verdict();
      if (next > time_point(2h)) return "it never ended\n";
      client_.advance_to(std::max(next, client_.now));
      while (!in_transit_.empty() && in_transit_.begin()->first <= client_.now)
        arrive(in_transit_.extract(in_transit_.begin()).mapped());
    }
  }

 private:
  struct traveller {
    packet content;
    bool goes_to_server;
  };

  bool chance(double probability) { return random_.fraction() < probability; }
  std::size_t draw_size() {
    if (chance(0.1)) return 0;
    return static_cast<std::size_t>(random_.between(1, chance(0.05) ? 150'000 : 8000));
  }

  /// Returns when to come back, at the latest.
  time_point use_connection(conversation& with) {
    if (with.connection == nullptr || with.connection->state == tcp_connection::phase::syn_sent) return never;
    tcp_connection& connection = *with.connection;
    if (connection.failure != 0 && connection.failure != (with.server.refuses ? ECONNREFUSED : 0))
      throw std::runtime_error(fmt::format("the connection failed with errno {}", connection.failure));
    for (std::size_t taken = 1; taken > 0 && with.sent < with.to_send && connection.failure == 0;
         with.sent += taken)
      taken = client_.stack.send(connection, stream_text(with.sent, with.to_send - with.sent));
    if (with.sent == with.to_send && !connection.output_ended) client_.stack.end_output(connection);
    if (client_.now < with.reads_from) return with.reads_from;

    const std::string_view unread = connection.unread.bytes();
    if (unread != stream_text(with.received, unread.size())) throw std::runtime_error("wrong bytes came");
    with.received += unread.size();
    if (!unread.empty()) client_.stack.consume(connection, connection.unread.size());
    if (connection.failure != 0 || (connection.fin_received && connection.output_ended))
      client_.stack.close(*std::exchange(with.connection, nullptr));
    return never;
  }

  time_point serve(conversation& with) {
    if (with.server.next_action() <= client_.now) with.server.act(client_.now);
    for (const packet& out : std::exchange(with.server.out, {})) carry(out, false);
    return with.server.next_action();
  }

  void carry(const packet& content, bool goes_to_server) {
    // TCP gives up after seven SYNs in a row, so the network spares a late one.
    const bool is_spared =
        client_.now > time_point(20s) && (content.flags & (packet::syn | packet::rst)) != 0;
    const bool is_lost = chance(loss_) && !is_spared;
    if (verbose_) {
      fmt::print("{:.4f} {} {} flags {} seq {} ack {} window {} size {}{}\n",
                 to_seconds(client_.now.time_since_epoch()), content.client_port, goes_to_server ? '>' : '<',
                 content.flags, content.seq, content.acknowledged, content.window, content.payload.size(),
                 is_lost ? " lost" : "");
    }
    for (bool goes = !is_lost; goes; goes = chance(repeats_)) {
      const duration delay = 2ms + (chance(reordering_) ? 1us * random_.between(0, 30'000) : 0us);
      in_transit_.emplace(client_.now + delay, traveller{content, goes_to_server});
    }
  }

  void arrive(const traveller& one) {
    conversation& with = *std::find_if(all_.begin(), all_.end(), [&](const conversation& each) {
      return each.port == one.content.client_port;
    });
    if (one.goes_to_server) {
      with.server.hear(one.content, client_.now);
    } else if (!client_.ports_in_use.contains(with.port)) {
      // The kernel's answer for a port that is closed.
      if (!one.content.has(packet::rst)) with.server.hear({.flags = packet::rst}, client_.now);
    } else {
      const std::string frame = frame_to_client(client_.way, one.content);
      if (chance(loss_) && !one.content.payload.empty()) hear_damaged(frame, one.content.payload.size());
      client_.hear(frame);
    }
  }

  void hear_damaged(std::string frame, std::size_t payload_size) {
    // A frame whose checksum a virtual link may have left unfinished cannot be told from a damaged one.
    const std::size_t start = client_.way.is_ipv6 ? 74 : 54;
    frame[start + static_cast<std::size_t>(random_.between(0, static_cast<int>(payload_size) - 1))] ^= 0x10;
    if (!has_unfinished_checksum(client_.way, frame, 20 + payload_size)) client_.hear(frame);
  }

  [[nodiscard]] std::string verdict() const {
    std::string faults;
    for (const conversation& each : all_) {
      const bool is_whole = each.received == each.to_receive && each.server.has_seen_end &&
                            std::cmp_equal(each.server.received, each.to_send);
      if (each.connection != nullptr || !(is_whole || each.server.refuses)) {
        faults += fmt::format("port {} came to rest with {} of {} bytes sent, and {} of {} received\n",
                              each.port, each.server.received, each.to_send, each.received, each.to_receive);
      }
    }
    if (!client_.ports_in_use.empty()) faults += "a port was never given back\n";
    if (loss_ + repeats_ + reordering_ == 0 && client_.stack.retransmissions() > 0)
      faults += "a segment was sent again on a perfect network\n";
    return faults;
  }

  random_source random_;
  rig client_;
  bool verbose_;
  double loss_ = 0;
  double repeats_ = 0;
  double reordering_ = 0;
  std::vector<conversation> all_;
  std::multimap<time_point, traveller> in_transit_;
};

}  // namespace

std::string run_trial(std::uint64_t seed, bool verbose) {
  try {
    return trial(seed, verbose).run();
  } catch (const std::runtime_error& broken) {
    return fmt::format("{}\n", broken.what());
  }
}

}  // namespace cowrk::sim::tcp
