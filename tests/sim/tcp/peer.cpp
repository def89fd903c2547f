#include "sim/tcp/peer.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/big_endian.hpp"

namespace cowrk::sim::tcp {
namespace {

using namespace std::chrono_literals;

void require(bool holds, const char* rule) {
  if (!holds) throw std::runtime_error(rule);
}

template <class Value>
Value any_of(random_source& random, std::initializer_list<Value> values) {
  return values.begin()[random.between(0, static_cast<std::int64_t>(values.size()) - 1)];
}

}  // namespace

std::string_view stream_text(std::size_t offset, std::size_t size) {
  static const std::string text = [] {
    random_source random(1);
    std::string bytes;
    while (bytes.size() < 1'000'000) append_big_endian(bytes, random(), 8);
    return bytes;
  }();
  return std::string_view(text).substr(offset, size);
}

peer::peer(random_source& random, std::uint16_t client_port, std::size_t to_send)
    : random_(random),
      client_port_(client_port),
      to_send_(static_cast<std::int64_t>(to_send)),
      own_first_(static_cast<std::uint32_t>(-random.between(0, to_send_ + 2))),
      own_mss_(any_of(random, {0, 200, 1000, 1460, 8960})),
      own_shift_(any_of(random, {-1, 0, 2, 7})),
      permits_sack_(random.between(0, 1) == 1),
      buffer_(any_of(random, {700, 3000, 20000, 65000})) {}

void peer::greet(const packet& syn) {
  client_first_ = syn.seq;
  require(syn.options.size() == 12 && syn.options[0] == 2 && syn.options[5] == 3, "the SYN lacks an option");
  client_mss_ = static_cast<std::int64_t>(from_big_endian(syn.options.substr(2, 2)));
  client_shift_ = own_shift_ < 0 ? 0 : static_cast<unsigned char>(syn.options[7]);
  own_edge_ = std::max(own_edge_, buffer_);
  packet answer{client_port_, own_first_, syn.seq + 1,
                unsigned{packet::ack} | (refuses ? packet::rst : packet::syn),
                static_cast<std::uint16_t>(buffer_)};
  if (own_mss_ > 0) append_big_endian(answer.options, 0x02040000 + own_mss_, 4);
  if (own_shift_ >= 0) append_big_endian(answer.options, 0x01030300 + own_shift_, 4);
  if (permits_sack_) append_big_endian(answer.options, 0x04020101, 4);
  out.push_back(answer);
}

void peer::hear(const packet& in, time_point now) {
  if (in.has(packet::rst)) {
    was_reset = true;
    retransmit_at_ = read_at_ = never;
  } else if (in.has(packet::syn)) {
    greet(in);
    // Until the client's ACK comes, the timer repeats the greeting.
    if (!is_established_ && !refuses) retransmit_at_ = now + 1s;
  } else if (!was_reset) {
    require(in.has(packet::ack), "a segment has no ACK");
    if (!std::exchange(is_established_, true)) retransmit_at_ = never;
    take_ack(in, now);
    take_data(in, now);
    act(now);
  }
}

void peer::take_ack(const packet& in, time_point now) {
  const std::int64_t acknowledged = own_offset(in.acknowledged);
  require(acknowledged >= 0 && acknowledged <= ever_sent_, "an ACK is for what was never sent");
  require(in.options.empty() || permits_sack_, "a SACK was not permitted");
  for (std::size_t at = 4; at < in.options.size(); at += 8) {
    const auto edge = [&](std::size_t which) {
      return own_offset(static_cast<std::uint32_t>(from_big_endian(in.options.substr(at + which, 4))));
    };
    require(acknowledged < edge(0) && edge(0) < edge(4) && edge(4) <= ever_sent_, "a SACK block is wrong");
  }
  client_edge_ = std::max(client_edge_, acknowledged + (std::int64_t{in.window} << client_shift_));
  if (acknowledged <= acknowledged_) return;
  acknowledged_ = acknowledged;
  sent_ = std::max(sent_, acknowledged);
  retransmit_at_ = sent_ > acknowledged_ ? now + 300ms : never;
}

void peer::take_data(const packet& in, time_point now) {
  const std::int64_t start = static_cast<std::int32_t>(in.seq - client_first_ - 1);
  const std::int64_t end = start + static_cast<std::int64_t>(in.payload.size());
  if (!in.payload.empty()) {
    require(start >= 0 && in.payload == stream_text(start, in.payload.size()),
            "the client's bytes are wrong");
    require(end <= own_edge_, "the client sent beyond the window");
    require(end - start <= (own_mss_ > 0 ? own_mss_ : 1220), "a segment is larger than the MSS");
    early_[start] = std::max(early_[start], end);
  }
  if (in.has(packet::fin)) {
    require(end_at_ < 0 || end_at_ == end, "the end of the stream has moved");
    end_at_ = end;
  }
  for (auto next = early_.begin(); next != early_.end() && next->first <= received; next = early_.erase(next))
    received = std::max(received, next->second);
  has_seen_end = received == end_at_;
  if (read_ < received && read_at_ == never)
    read_at_ = now + any_of<duration>(random_, {0ms, 0ms, 1ms, 20ms, 900ms});
  if (start < end || in.has(packet::fin) || start < received) send(ever_sent_, 0);
}

void peer::act(time_point now) {
  if (!is_established_) {
    if (retransmit_at_ > now) return;
    // An old ACK makes a client that is connected answer.
    out.push_back({client_port_, own_first_, client_first_ + 1, packet::ack});
    retransmit_at_ = now + 1s;
    return;
  }
  if (read_at_ <= now) {
    read_at_ = never;
    read_ = received;
    send(ever_sent_, 0);
  }
  if (retransmit_at_ <= now) {
    retransmit_at_ = never;
    sent_ = acknowledged_;
    if (client_edge_ <= acknowledged_) send(acknowledged_ - 1, 0);
  }
  // The end of the stream counts as one more byte.
  while (sent_ <= to_send_ && sent_ - acknowledged_ < 12000) {
    // Uneven sizes make what is sent again overlap what came before.
    const std::int64_t wanted = random_.between(0, 2) == 0 ? random_.between(1, client_mss_) : client_mss_;
    const std::int64_t size = std::min({wanted, to_send_ - sent_, client_edge_ - sent_});
    const bool ends = sent_ + size == to_send_ && (size == 0 || random_.between(0, 1) == 1);
    if (size <= 0 && !ends) break;
    send(sent_, size, ends ? packet::fin : 0);
    sent_ += size + (ends ? 1 : 0);
    ever_sent_ = std::max(ever_sent_, sent_);
  }
  if (acknowledged_ <= to_send_ && retransmit_at_ == never) retransmit_at_ = now + 300ms;
}

void peer::send(std::int64_t offset, std::int64_t size, unsigned flags) {
  const int shift = std::max(own_shift_, 0);
  const std::int64_t window = (read_ + buffer_ - received) >> shift;
  own_edge_ = std::max(own_edge_, received + (window << shift));
  out.push_back({client_port_,
                 static_cast<std::uint32_t>(own_first_ + 1 + offset),
                 static_cast<std::uint32_t>(client_first_ + 1 + received + (has_seen_end ? 1 : 0)),
                 packet::ack | flags,
                 static_cast<std::uint16_t>(window),
                 {},
                 std::string(size > 0 ? stream_text(offset, size) : "")});
}

}  // namespace cowrk::sim::tcp
