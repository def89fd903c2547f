#pragma once

#include <optional>
#include <string_view>

// What else a file holds besides a server's access log.
namespace cowrk::importers::logs {

/// The line without what syslog, Docker or Kubernetes has put in front of it. Nothing if there is no such
/// thing.
std::optional<std::string_view> unwrapped(std::string_view line);

/// Whether it is a line of an error log, which a container mixes into its access log.
bool is_server_message(std::string_view line);

/// Whether a line that is in no known format seems to hold a request all the same.
bool mentions_request(std::string_view line);

}  // namespace cowrk::importers::logs
