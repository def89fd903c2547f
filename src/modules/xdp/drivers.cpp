#include "modules/xdp/drivers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <system_error>
#include <vector>

#include "io/xdp/link.hpp"

namespace cowrk::xdp {

std::string explain_refused_program(const device& card, int number) {
  // A driver gives its reason only to the kernel's log, and only the first, so this names all that apply.
  std::vector<std::string> mends;
  if (card.mtu > io::xdp::link::largest_mtu)
    mends.push_back(fmt::format("lower its MTU from {} with 'ip link set {} mtu 1500'", card.mtu, card.name));
  // Amazon's and Google's drivers take one more send queue for each channel, out of the same supply.
  const ethtool_channels& has = card.channels;
  if (const unsigned half = has.max_combined / 2; card.driver == "ena" && has.combined_count > half) {
    if (half == 0) {
      return fmt::format(
          "--executor xdp: {} has one channel, and its driver needs two for XDP; use --executor uring",
          card.name);
    }
    mends.push_back(
        fmt::format("leave half of its channels free with 'ethtool -L {} combined {}'", card.name, half));
  }
  if (const unsigned fitting = std::min({has.max_tx / 2, has.rx_count, has.tx_count});
      card.driver == "gve" && fitting > 0 && std::max(has.rx_count, has.tx_count) > fitting) {
    mends.push_back(fmt::format("leave half of its channels free with 'ethtool -L {0} rx {1} tx {1}'",
                                card.name, fitting));
  }
  if (card.merges_segments)
    mends.push_back(fmt::format("turn LRO off with 'ethtool -K {} lro off'", card.name));
  return fmt::format("--executor xdp: the driver of {} takes no XDP program ({}); {}{}use --executor uring",
                     card.name, std::generic_category().message(number), fmt::join(mends, " and "),
                     mends.empty() ? "" : ", or ");
}

std::uint64_t frames_missed(std::string_view driver, const rtnl_link_stats64& counts,
                            const std::function<std::uint64_t(std::string_view)>& own_counter) {
  // Their overruns include the missed frames.
  if (driver == "igb" || driver == "igc") return counts.rx_fifo_errors;
  // Only recent kernels give this as the missed frames.
  if (driver == "mlx5_core") return own_counter("rx_out_of_buffer");
  // Elsewhere the dropped frames are mostly of protocols that the kernel does not speak. Amazon's own build
  // of the driver counts a full ring apart from them.
  if (driver == "ena") return counts.rx_dropped + counts.rx_over_errors;
  const std::uint64_t missed = counts.rx_missed_errors + counts.rx_fifo_errors + counts.rx_over_errors;
  // These count a full ring apart from a full card.
  if (driver == "ice") return missed + own_counter("rx_dropped");
  if (driver == "ixgbe") return missed + own_counter("rx_no_dma_resources");
  return missed;
}

}  // namespace cowrk::xdp
