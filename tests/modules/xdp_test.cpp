// What the xdp module makes of devices that a test cannot create.

#include <cerrno>
#include <set>

#include "core/errors.hpp"
#include "modules/xdp/device_tree.hpp"
#include "modules/xdp/drivers.hpp"
#include "modules/xdp/port_pool.hpp"
#include "support/catch.hpp"

namespace cowrk::xdp_module_test {

using xdp::cards_under;
using xdp::device_tree;
using cards = std::vector<xdp::card>;

device_tree master(std::string kind, std::vector<device_tree> members) {
  return {.index = 100, .name = "top0", .kind = std::move(kind), .members = std::move(members)};
}

std::string refusal_of(const device_tree& top) {
  try {
    cards_under(top);
  } catch (const setup_error& problem) {
    return problem.what();
  }
  return "accepted";
}

std::string mends_for(const xdp::device& card) {
  const std::string message = xdp::explain_refused_program(card, EINVAL);
  return message.substr(message.find("; ") + 2);
}

TEST_CASE("xdp: a card is its own only card") { CHECK(cards_under({.index = 2}) == cards{{2}}); }

TEST_CASE("xdp: a bond receives on all its members, and sends on the active ones") {
  const device_tree bond = master("bond", {{.index = 2},
                                           {.index = 3, .is_backup = true},
                                           {.index = 4, .is_running = false},
                                           {.index = 5, .mac_address = "its own"},
                                           {.index = 6, .is_up = false},
                                           {.index = 7}});
  const cards expected{{2, true}, {3, false}, {4, false}, {5, false}, {7, true}};
  CHECK(cards_under(bond) == expected);
  CHECK(cards_under(master("bridge", {bond})) == expected);
}

TEST_CASE("xdp: Hyper-V's card receives on its virtual function too, which has the same program") {
  CHECK(cards_under(master("hv_netvsc", {{.index = 3}})) == cards{{100, true, false}, {3, false, true}});
  CHECK(cards_under(master("hv_netvsc", {{.index = 3, .is_up = false}})) == cards{{100}});
}

TEST_CASE("xdp: a device that hides or changes the frames is refused by name, at any depth") {
  for (const std::string kind :
       {"team", "vlan", "macvlan", "ipvlan", "vxlan", "openvswitch", "net_failover"}) {
    const device_tree odd{.name = "odd0", .kind = kind};
    for (const device_tree& top : {odd, master("bond", {{}, odd}), master("bridge", {master("bond", {odd})})})
      CHECK(refusal_of(top).starts_with("--executor xdp cannot send through odd0, whose type is " + kind));
  }
  CHECK(refusal_of({.name = "br0", .kind = "bridge", .filters_vlans = true}) ==
        "--executor xdp cannot send through br0, a bridge that filters VLANs; use --executor uring");
  CHECK(refusal_of(master("bridge", std::vector<device_tree>(8))) == "accepted");
  CHECK(refusal_of(master("bridge", std::vector<device_tree>(9))) ==
        "--executor xdp serves at most 8 devices, and top0 has 9 under it; use --executor uring");
}

TEST_CASE("xdp: a driver's refusal comes with every mend that applies") {
  xdp::device ena{
      .name = "ens5", .driver = "ena", .mtu = 9001, .channels = {.max_combined = 8, .combined_count = 8}};
  CHECK(mends_for(ena) ==
        "lower its MTU from 9001 with 'ip link set ens5 mtu 1500' and leave half of its channels free with "
        "'ethtool -L ens5 combined 4', or use --executor uring");
  ena.mtu = 1500;
  ena.channels = {.max_combined = 3, .combined_count = 2};
  CHECK(mends_for(ena) ==
        "leave half of its channels free with 'ethtool -L ens5 combined 1', or use --executor uring");
  ena.channels = {.max_combined = 8, .combined_count = 4};
  CHECK(mends_for(ena) == "use --executor uring");
  ena.channels = {.max_combined = 1, .combined_count = 1};
  CHECK(xdp::explain_refused_program(ena, EINVAL) ==
        "--executor xdp: ens5 has one channel, and its driver needs two for XDP; use --executor uring");

  xdp::device gve{
      .name = "ens4", .driver = "gve", .channels = {.max_tx = 16, .rx_count = 16, .tx_count = 16}};
  CHECK(mends_for(gve) ==
        "leave half of its channels free with 'ethtool -L ens4 rx 8 tx 8', or use --executor uring");
  gve.channels.rx_count = gve.channels.tx_count = 8;
  CHECK(mends_for(gve) == "use --executor uring");

  CHECK(mends_for({.name = "eth0",
                   .driver = "hv_netvsc",
                   .channels = {.max_combined = 8, .combined_count = 8},
                   .merges_segments = true}) ==
        "turn LRO off with 'ethtool -K eth0 lro off', or use --executor uring");
}

TEST_CASE("xdp: a frame that a card missed is counted once, wherever its driver keeps the count") {
  const auto missed_by = [](std::string_view driver, const rtnl_link_stats64& counts,
                            std::string_view line = "") {
    return xdp::frames_missed(driver, counts, [&](std::string_view name) { return name == line ? 7U : 0U; });
  };
  CHECK(missed_by("bnxt_en", {.rx_dropped = 100, .rx_missed_errors = 7}) == 7);
  CHECK(missed_by("igb", {.rx_fifo_errors = 7, .rx_missed_errors = 5}) == 7);
  CHECK(missed_by("ena", {.rx_dropped = 7}) == 7);
  CHECK(missed_by("ena", {.rx_dropped = 2, .rx_over_errors = 7}) == 9);
  CHECK(missed_by("mlx5_core", {.rx_missed_errors = 7}, "rx_out_of_buffer") == 7);
  CHECK(missed_by("mlx5_core", {.rx_dropped = 100}, "rx_out_of_buffer") == 7);
  CHECK(missed_by("ice", {.rx_dropped = 100, .rx_missed_errors = 2}, "rx_dropped") == 9);
  CHECK(missed_by("ixgbe", {.rx_missed_errors = 2}, "rx_no_dma_resources") == 9);
}

TEST_CASE("xdp: a card's count goes on after a reset, and is not doubled by a time in which it was down") {
  xdp::rising_count count;
  CHECK(count.add(100) == 100);
  CHECK(count.add(0) == 100);
  CHECK(count.add(101) == 101);
  CHECK(count.add(5) == 106);
  CHECK(count.add(7) == 108);
}

TEST_CASE("xdp: a card that comes up later stops the traffic only once it carries some") {
  std::vector<std::size_t> senders;
  const auto failure_of = [&](const device_tree& top) {
    senders.clear();
    return xdp::choose_senders(cards_under(top), {{100}, {2}}, senders);
  };
  CHECK(failure_of(master(
            "bond", {{.index = 3, .is_backup = true}, {.index = 2}, {.index = 4, .is_running = false}})) ==
        0);
  CHECK(senders == std::vector<std::size_t>{1});
  CHECK(failure_of(master("bond", {{.index = 2, .is_running = false}, {.index = 3, .is_backup = true}})) ==
        EAGAIN);
  CHECK(failure_of(master("bond", {{.index = 2}, {.index = 3}})) == EXDEV);
  CHECK(failure_of(master("hv_netvsc", {{.index = 3}})) == EXDEV);
}

TEST_CASE("xdp: a port is used again only after all the others, and the kernel's come last") {
  xdp::kernel_ports kernel{.own = {2000, 2001, 2002}, .shared = {40000}};
  kernel.ephemeral.set(40000);
  std::vector<std::uint8_t> owners(65536);
  xdp::port_pool pool(kernel, owners);
  const std::uint16_t first = pool.take(1);
  CHECK(owners[first] == 1);
  pool.give_back(first);
  CHECK(owners[first] == 0);
  CHECK(std::set{first, pool.take(1), pool.take(1)} == std::set<std::uint16_t>{2000, 2001, 2002});
  CHECK(pool.take(2) == first);
  CHECK(pool.take(2) == 40000);
  CHECK(pool.take(2) == 0);
}

}  // namespace cowrk::xdp_module_test
