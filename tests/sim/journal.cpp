#include "sim/journal.hpp"

#include <fmt/format.h>

#include <array>

namespace cowrk::sim {

std::string describe(const journal& log) {
  constexpr std::array names{
      "taken",         "returned failed",   "checked",       "connect started", "connected",
      "settings read", "offered",           "bytes written", "bytes read",      "first byte read",
      "location read", "value read",        "piece read",    "answer read",     "last answer read",
      "refusal read",  "stream reset read", "goaway read",   "end read",        "reset read",
      "write failed",  "read timed out",    "closed",        "server read"};
  const auto ms = [&](time_point at) { return to_seconds(at - log.counting_from) * 1000; };
  std::string text;
  for (const event& each : log.events) {
    text +=
        fmt::format("{:14.6f} ms  {:18} connection {:<3} request {:<4} {}\n", ms(each.at),
                    names.at(static_cast<std::size_t>(each.what)), each.connection, each.request, each.value);
  }
  return text + fmt::format("{:14.6f} ms  the end\n", ms(log.ended_at));
}

}  // namespace cowrk::sim
