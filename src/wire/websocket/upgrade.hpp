#pragma once

#include <cowrk/result.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wire/websocket/deflate.hpp"

// The HTTP exchange that opens a WebSocket.
namespace cowrk::wire {

/// What the two ends have agreed on.
struct websocket_terms {
  std::string subprotocol;
  std::optional<deflate_terms> deflate;
  /// It was offered, and the server did not take it.
  bool declined_deflate = false;
};

/// The head of a GET request, with the fields that ask for the upgrade in place of any that it has.
std::string upgrade_request(std::string_view head, std::string_view key);

/// The answer to a Sec-WebSocket-Key.
std::string accept_key_for(std::string_view key);

/// Checks the server's answer against what the request offered.
result<websocket_terms> judge_upgrade(std::string_view request, unsigned status, std::string_view head);

/// The items of each field with that name, which is in lower case.
std::vector<std::string_view> list_items(std::string_view head, std::string_view name);

}  // namespace cowrk::wire
