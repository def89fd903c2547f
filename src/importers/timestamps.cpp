#include "importers/timestamps.hpp"

#include <chrono>

#include "text/strings.hpp"

namespace cowrk::importers {
namespace {

/// Takes the parts of a time from left to right. If one is missing, there is no result.
class time_reader {
 public:
  explicit time_reader(std::string_view text) : rest_(text) {}

  unsigned number(std::size_t most_digits) {
    unsigned value = 0;
    is_valid_ = is_valid_ && has_digit();
    for (; most_digits > 0 && has_digit(); --most_digits) value = 10 * value + take_digit();
    return value;
  }

  unsigned month_name() {
    constexpr std::string_view names = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (std::size_t at = 0; at < names.size(); at += 3) {
      if (!equals_ignoring_case(rest_.substr(0, 3), names.substr(at, 3))) continue;
      rest_.remove_prefix(3);
      return static_cast<unsigned>(at / 3 + 1);
    }
    return 0;
  }

  void expect(std::string_view signs) { is_valid_ = skip(signs) && is_valid_; }

  /// Reads the rest, which is a time of day, and perhaps a fraction and a zone.
  std::optional<double> on_day(unsigned year, unsigned month, unsigned day) {
    const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(year)),
                                           std::chrono::month(month), std::chrono::day(day)};
    const unsigned hour = number(2);
    expect(":");
    const unsigned minute = number(2);
    expect(":");
    const unsigned second = number(2);
    const double part = skip(".,") ? fraction() : 0;
    const double ahead = zone();
    if (!is_valid_ || !rest_.empty() || !date.ok() || hour > 23 || minute > 59 || second > 60)
      return std::nullopt;
    const auto days = static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
    return days * 86400 + hour * 3600 + minute * 60 + second - ahead + part;
  }

 private:
  [[nodiscard]] bool has_digit() const { return !rest_.empty() && is_digit(rest_.front()); }

  unsigned take_digit() {
    const auto digit = static_cast<unsigned>(rest_.front() - '0');
    rest_.remove_prefix(1);
    return digit;
  }

  bool skip(std::string_view signs) {
    const bool has_one = !rest_.empty() && std::ranges::find(signs, rest_.front()) != signs.end();
    rest_.remove_prefix(has_one ? 1 : 0);
    return has_one;
  }

  double fraction() {
    double value = 0;
    for (double place = 1; has_digit();) value += take_digit() * (place /= 10);
    return value;
  }

  /// The seconds by which it is ahead of UTC.
  double zone() {
    skip(" ");
    const double sign = rest_.starts_with('-') ? -1 : 1;
    if (skip("Z") || !skip("+-")) return 0;
    const unsigned hours = number(2);
    const unsigned minutes = skip(":") || has_digit() ? number(2) : 0;
    return sign * (hours * 3600 + minutes * 60);
  }

  std::string_view rest_;
  bool is_valid_ = true;
};

std::optional<double> parse_year_first(std::string_view text, std::string_view separator) {
  time_reader reader(text);
  const unsigned year = reader.number(4);
  reader.expect(separator);
  const unsigned month = reader.number(2);
  reader.expect(separator);
  const unsigned day = reader.number(2);
  reader.expect("T ");
  return reader.on_day(year, month, day);
}

std::optional<double> parse_day_first(std::string_view text) {
  time_reader reader(text);
  const unsigned day = reader.number(2);
  reader.expect("/");
  const unsigned month = reader.month_name();
  reader.expect("/");
  const unsigned year = reader.number(4);
  reader.expect(":");
  return reader.on_day(year, month, day);
}

/// Its size tells the unit. A number that fits none between 1973 and 2286 is something else, such as a
/// length.
std::optional<double> parse_unix_time(std::string_view text) {
  const double count = parse_number<double>(text).value_or(0);
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    if (count >= 1e8 * per_second && count < 1e10 * per_second) return count / per_second;
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> parse_iso_time(std::string_view text) { return parse_year_first(text, "-"); }

std::optional<double> parse_log_time(std::string_view text) {
  if (text.size() < 5) return std::nullopt;
  if (text[1] == '/' || text[2] == '/') return parse_day_first(text);
  return text[4] == '-' || text[4] == '/' ? parse_year_first(text, text.substr(4, 1)) : parse_unix_time(text);
}

}  // namespace cowrk::importers
