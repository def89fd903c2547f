#include "importers/timestamps.hpp"

#include <ctime>

#include "text/strings.hpp"

namespace cowrk::importers {
namespace {

/// `layout` goes up to the seconds. A fraction and a zone may follow.
std::optional<double> parse_time(const std::string& text, const char* layout) {
  std::tm parts{};
  const char* rest = strptime(text.c_str(), layout, &parts);
  if (rest == nullptr) return std::nullopt;
  const std::string_view fraction =
      std::string_view(rest).substr(0, std::string_view(rest).find_first_not_of(".0123456789"));
  std::tm zone{};
  rest += fraction.size();
  if (*rest != '\0') rest = strptime(rest, " %z", &zone);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  return static_cast<double>(timegm(&parts) - zone.tm_gmtoff) +
         (fraction.starts_with('.') ? parse_number<double>(fraction).value_or(0) : 0);
}

}  // namespace

std::optional<double> parse_iso_time(std::string_view text) {
  return parse_time(std::string(text), text.find('T') == 10 ? "%Y-%m-%dT%H:%M:%S" : "%Y-%m-%d %H:%M:%S");
}
std::optional<double> parse_log_time(std::string_view text) {
  return parse_time(std::string(text), "%d/%b/%Y:%H:%M:%S");
}

}  // namespace cowrk::importers
