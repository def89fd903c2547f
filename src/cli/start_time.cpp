#include "cli/start_time.hpp"

#include <ctime>

#include "core/clock.hpp"
#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {
namespace {

std::optional<double> seconds_of_calendar_time(const std::string& text, std::time_t now) {
  for (const char* format :
       {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%H:%M:%S", "%H:%M"}) {
    std::tm fields{};
    localtime_r(&now, &fields);
    fields.tm_sec = 0;
    fields.tm_isdst = -1;
    const char* rest = strptime(text.c_str(), format, &fields);
    if (rest == nullptr) continue;
    double fraction = 0;
    if (*rest == '.')
      rest = std::from_chars(rest, text.data() + text.size(), fraction, std::chars_format::fixed).ptr;
    if (*rest == '\0') return static_cast<double>(std::mktime(&fields)) + fraction;
    std::tm zone{};
    rest = strptime(rest, " %z", &zone);
    if (rest != nullptr && *rest == '\0')
      return static_cast<double>(timegm(&fields) - zone.tm_gmtoff) + fraction;
  }
  return std::nullopt;
}

}  // namespace

wall_time parse_start_time(std::string_view text, wall_time now) {
  std::optional<double> seconds = parse_number<double>(text.substr(text.starts_with('@') ? 1 : 0));
  if (!seconds)
    seconds = seconds_of_calendar_time(std::string(text), std::chrono::system_clock::to_time_t(now));
  if (!seconds) fail("{} is not a time; write Unix seconds, 2030-01-31T12:00:00Z or 12:00:00", quote(text));
  const double ahead = *seconds - to_seconds(now.time_since_epoch());
  if (!(ahead >= 0))
    fail("{} passed {:.1f}s ago; give a time that every shard can still reach", quote(text), -ahead);
  if (ahead > 366 * 86400) fail("{} is more than a year away; Unix time is in seconds", quote(text));
  return now + from_seconds(ahead);
}

}  // namespace cowrk::cli
