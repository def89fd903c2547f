#pragma once

#include <string>

#include "wire/event.hpp"

namespace cowrk::wire {

/// Finds the JSON objects in a body, wherever it is split. One on each line is a stream, and so is a single
/// one over many lines. A line that starts no object is an event too, for its reader to refuse.
class json_splitter {
 public:
  /// Consumes `input` up to the end of the next object. Gives false if it ran out first.
  result<bool> read(std::string_view& input);
  /// Until the next `read` or `drop_current`.
  [[nodiscard]] event current() const noexcept { return {text_, "message"}; }
  /// Lets go of that object, since the next may be a long time coming.
  void drop_current() noexcept;

 private:
  /// Whether this byte is the event's last.
  bool ends_with(char next) noexcept;

  std::string text_;
  std::uint32_t depth_ = 0;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
  bool has_dispatched_ = false;
};

}  // namespace cowrk::wire
