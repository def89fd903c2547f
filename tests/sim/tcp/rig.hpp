#pragma once

#include <set>
#include <vector>

#include "io/xdp/tcp_stack.hpp"
#include "sim/tcp/wire.hpp"

namespace cowrk::sim::tcp {

/// A TCP stack on a link that keeps what is sent, and a clock that moves only when it is told to.
class rig : private io::xdp::link, private io::xdp::tcp_stack::listener {
 public:
  explicit rig(bool is_ipv6 = false) {
    way.is_ipv6 = is_ipv6;
    way.server_port = 80;
    std::string_view("0123456789abcdefghijklmnopqrstuv").copy(way.ip_addresses.data(), 32);
    std::string_view("nexthop-self").copy(way.mac_addresses.data(), 12);
    stack.use(*this);
  }

  io::xdp::tcp_connection& connect(std::uint32_t first) {
    io::xdp::tcp_connection& made = stack.open(socket_);
    stack.connect(made, way, first);
    return made;
  }
  void hear(std::string_view frame) { stack.input({&frame, 1}); }
  void hear(const packet& in) { hear(frame_to_client(way, in)); }

  /// What the stack sends now. It throws if a frame is malformed.
  std::vector<packet> output(std::size_t most = SIZE_MAX) {
    stack.output(most);
    return std::exchange(sent_, {});
  }
  void advance_to(time_point later) {
    stack.set_time(now = later);
    stack.run_timers();
  }

  io::xdp::path way;
  io::xdp::tcp_stack stack{*this};
  time_point now;
  std::set<std::uint16_t> ports_in_use;
  std::size_t capacity = 0;

 private:
  io::xdp::path_lookup find_path(io::address_view /*server*/, io::address_view /*local*/) override {
    return {&way};
  }
  [[nodiscard]] std::uint64_t path_revision() const override { return 0; }
  std::uint16_t take_port(const io::xdp::path& /*way*/) override {
    // They all fall into one bucket.
    return *ports_in_use.insert(last_port_ += 1024).first;
  }
  void give_back_port(const io::xdp::path& /*way*/, std::uint16_t port) override { ports_in_use.erase(port); }
  std::span<const std::string_view> receive() override { return {}; }
  [[nodiscard]] bool is_filling_up() const override { return false; }
  [[nodiscard]] std::size_t receive_capacity() const override { return capacity; }
  void wait(time_point /*until*/) override {}
  char* begin_frame(const io::xdp::path& /*way*/) override { return frame_.data(); }
  void end_frame(std::size_t size) override {
    std::optional<packet> read = packet_from_client(way, {frame_.data(), size});
    if (!read) throw std::runtime_error("the client sent a malformed frame");
    sent_.push_back(std::move(*read));
  }
  bool flush() override { return true; }
  [[nodiscard]] std::uint64_t dropped_frames(bool /*may_wait*/) const override { return 0; }
  [[nodiscard]] bool is_zero_copy() const override { return false; }

  std::size_t deliver(io::xdp::tcp_connection& /*from*/, std::string_view /*bytes*/) override { return 0; }
  void notify(io::xdp::tcp_connection& /*changed*/) override {}

  io::socket_state socket_;
  std::array<char, 2048> frame_{};
  std::vector<packet> sent_;
  std::uint16_t last_port_ = 0;
};

}  // namespace cowrk::sim::tcp
