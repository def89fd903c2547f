#pragma once

#include "wire/expectations.hpp"

namespace cowrk::wire {

/// What the user has said about a server's WebSocket messages: which are no replies, and how a reply names
/// its request. The functions that take what users type throw a setup_error.
class message_rules {
 public:
  /// A text that such a message holds, or POINTER[=VALUE].
  void add_skip(std::string_view condition);
  /// POINTER, or the request's and the reply's as POINTER=POINTER.
  void set_id(std::string_view pointers);

  [[nodiscard]] bool skips(std::string_view message) const {
    return !skips_.empty() && meets_a_skip(message);
  }
  [[nodiscard]] bool pairs_by_id() const noexcept { return !request_pointer_.empty(); }
  /// Throws a setup_error if it has none.
  [[nodiscard]] std::string id_of_request(std::string_view message) const;
  [[nodiscard]] std::optional<std::string> id_of_reply(std::string_view message) const;

 private:
  [[nodiscard]] bool meets_a_skip(std::string_view message) const;

  std::vector<expectations> skips_;
  std::string request_pointer_;
  std::string reply_pointer_;
};

}  // namespace cowrk::wire
