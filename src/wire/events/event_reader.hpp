#pragma once

#include <string>

#include "wire/event.hpp"

namespace cowrk::wire {

/// Finds the server-sent events in a body, wherever it is split, by the HTML standard's rules.
class event_reader {
 public:
  /// A model's server that fails may write bare JSON, a line about an error, or an error event without data.
  /// The standard ignores those. With this set, each is an event.
  bool takes_stray_lines = false;

  /// Consumes `input` up to the end of the next event. Gives false if it ran out first.
  result<bool> read(std::string_view& input);
  /// Until the next `read` or `drop_current`.
  [[nodiscard]] event current() const noexcept {
    return {std::string_view(data_).substr(0, data_.size() - 1),
            type_.empty() ? std::string_view("message") : type_, id_};
  }
  /// Lets go of that event, since the next may be a long time coming.
  void drop_current() noexcept;

 private:
  void take_field(std::string_view line);
  void take_stray_line(std::string_view line);

  /// The start of a line, until the rest comes.
  std::string partial_;
  /// Each line with a line feed behind it.
  std::string data_;
  std::string type_;
  std::string id_;
  bool is_first_line_ = true;
  bool follows_carriage_return_ = false;
  bool has_dispatched_ = false;
};

enum class event_framing : std::uint8_t { none, server_sent, json_lines, json };

/// By the head's Content-Type.
event_framing framing_of(std::string_view head);

}  // namespace cowrk::wire
