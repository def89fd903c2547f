#pragma once

#include <memory>
#include <span>
#include <vector>

#include "io/xdp/link.hpp"
#include "modules/xdp/device.hpp"
#include "system/descriptor.hpp"

namespace cowrk::xdp {

/// The XDP program. It sends the packets of our own connections to the socket of the thread that has them,
/// and passes all else to the kernel. It is attached through a BPF link, which ends with the process.
class redirect_program {
 public:
  static constexpr std::uint32_t most_paths = 256;
  /// Threads count from one.
  static constexpr std::uint8_t most_threads = 127;

  /// The cards' queues are numbered through, in this order.
  explicit redirect_program(const std::vector<device>& cards);

  void attach_to(const device& card);

  /// Gives the thread that has each of the path's local ports, or zero. The program sees a change at once.
  std::span<std::uint8_t> add_path(const io::xdp::path& way);
  void remove_path(const io::xdp::path& way);
  void add_socket(unsigned queue, std::uint8_t thread, int socket);

 private:
  struct unmap {
    void operator()(std::uint8_t* memory) const noexcept;
  };

  descriptor paths_;
  descriptor owners_;
  descriptor sockets_;
  std::unique_ptr<std::uint8_t, unmap> mapped_owners_;
  descriptor program_;
  std::vector<descriptor> attachments_;
};

/// Throws a setup_error if the interface has an XDP program.
void require_no_program(const device& interface);

}  // namespace cowrk::xdp
