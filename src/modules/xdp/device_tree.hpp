#pragma once

#include <string>
#include <vector>

namespace cowrk::xdp {

/// An interface, and those that it is the master of.
struct device_tree {
  unsigned index = 0;
  std::string name;
  /// As `ip -details link` has it. A physical card has none, and a master without one has its driver's name.
  std::string kind;
  std::string mac_address;
  bool is_up = true;
  bool is_running = true;
  /// Its bond sends nothing through it.
  bool is_backup = false;
  bool filters_vlans = false;
  std::vector<device_tree> members;

  [[nodiscard]] bool is_bridge() const { return kind == "bridge"; }
};

/// A device that receives frames itself. The kernel hands a frame only to a socket that is bound to that very
/// device, and drops it without a count if the socket is bound to the device's master.
struct card {
  unsigned index = 0;
  /// Whether frames may leave through it just now.
  bool sends = true;
  /// Its master hands it the master's own program.
  bool inherits_program = false;

  bool operator==(const card&) const = default;
};

inline constexpr std::size_t most_cards = 8;

/// Throws a setup_error if a device changes the frames on their way, or hides which card carries them.
std::vector<card> cards_under(const device_tree& top);

/// Adds the places among `attached` of the `present` cards that send. Returns 0, or EAGAIN if none does, or
/// EXDEV if frames come through a card that is not attached.
int choose_senders(const std::vector<card>& present, const std::vector<card>& attached,
                   std::vector<std::size_t>& into);

}  // namespace cowrk::xdp
