#include "text/units.hpp"

#include <sched.h>

#include <cmath>
#include <initializer_list>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

struct unit {
  std::string_view suffix;
  double scale;
};

/// Whole numbers are exact in a double up to here.
constexpr double largest_quantity = 9e15;

std::optional<double> scaled(std::string_view text, std::initializer_list<unit> units) {
  text = trim(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const auto number = parse_number<double>(digits);
  if (!number) return std::nullopt;
  for (const unit& candidate : units) {
    if (!equals_ignoring_case(trim(text.substr(digits.size())), candidate.suffix)) continue;
    if (*number * candidate.scale > largest_quantity) fail("{} is too large", quote(text));
    return *number * candidate.scale;
  }
  return std::nullopt;
}

/// "1,000" without its commas. Any other comma stays, to be refused: it may be a decimal one.
std::string ungrouped(std::string_view text) {
  const std::size_t size = std::min(text.find_first_not_of("0123456789,"), text.size());
  std::string digits;
  for (std::size_t i = 0; i < size; ++i) {
    if ((text[i] == ',') != ((size - i) % 4 == 0) || text[0] == ',' || text[0] == '0')
      return std::string(text);
    if (text[i] != ',') digits += text[i];
  }
  return digits.append(text.substr(size));
}

std::optional<double> seconds_in(std::string_view text) {
  return scaled(text, {{"", 1}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}});
}

/// Such as "1m30s". Each part has a unit, smaller than the one before.
std::optional<double> seconds_in_parts(std::string_view text) {
  double total = 0;
  for (double room = INFINITY; !text.empty();) {
    const std::size_t unit = text.find_first_not_of("0123456789.");
    if (unit == 0 || unit == std::string_view::npos) return std::nullopt;
    const std::string_view part = text.substr(0, text.find_first_of("0123456789.", unit));
    const std::optional<double> seconds = seconds_in(part);
    const std::optional<double> scale = seconds_in("1" + std::string(part.substr(unit)));
    if (!seconds || !scale || *scale >= room || trim(part.substr(unit)).empty()) return std::nullopt;
    total += *seconds;
    room = *scale;
    text.remove_prefix(part.size());
  }
  return total;
}

std::optional<double> metric(std::string_view text) {
  return scaled(ungrouped(trim(text)), {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}});
}

}  // namespace

double parse_amount(std::string_view text) {
  const auto amount = metric(text);
  if (!amount) fail("{} is not a number; write it like 0.5, 200 or 10k", quote(text));
  return *amount;
}

std::uint64_t parse_count(std::string_view text) {
  const auto amount = metric(text);
  if (!amount || std::abs(*amount - std::round(*amount)) > 1e-6) {
    fail("{} is not a whole number; write it like 200, 10k or 1M", quote(text));
  }
  return static_cast<std::uint64_t>(std::llround(*amount));
}

std::uint64_t parse_size(std::string_view text) {
  std::string_view number = trim(text);
  if (number.ends_with("iB")) number.remove_suffix(2);
  if (number.ends_with('B') || number.ends_with('b')) number.remove_suffix(1);
  const auto bytes = scaled(number, {{"", 1}, {"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}});
  if (!bytes) fail("{} is not a size; write it like 512, 16k or 2M", quote(text));
  return static_cast<std::uint64_t>(std::llround(*bytes));
}

duration parse_duration(std::string_view text) {
  std::optional<double> seconds = seconds_in(text);
  if (!seconds && !trim(text).empty()) seconds = seconds_in_parts(trim(text));
  if (!seconds) fail("{} is not a time; write it like 500ms, 30s or 1m30s", quote(text));
  if (*seconds > 366 * 86400) fail("{} is longer than a year", quote(text));
  return from_seconds(*seconds);
}

std::string missing_unit(std::string_view number) {
  return fmt::format("a time needs a unit; write {0}ms, or {0}s", printable(trim(number)));
}

double parse_per_second(std::string_view text) {
  const std::size_t slash = text.find('/');
  const double amount = parse_amount(text.substr(0, slash));
  if (slash == std::string_view::npos) return amount;
  std::string per = to_lower(trim(text.substr(slash + 1)));
  if (per == "sec" || per == "min") per.resize(1);
  const std::optional<double> seconds =
      per.empty() || is_digit(per.back()) ? std::nullopt : seconds_in(is_digit(per[0]) ? per : '1' + per);
  if (!seconds || *seconds <= 0) fail("{} is not a rate; write it like 100, 100/s or 30/m", quote(text));
  return amount / *seconds;
}

double parse_share(std::string_view text) {
  const auto percent = scaled(text, {{"%", 1}});
  if (!percent) fail("{} is not a percentage; write it like 5%", quote(text));
  return *percent / 100;
}

std::optional<status_range> parse_status_range(std::string_view text) {
  if (text.size() != 3) return std::nullopt;
  const bool is_class = equals_ignoring_case(text.substr(1), "xx");
  const unsigned first =
      parse_number<unsigned>(text.substr(0, is_class ? 1 : 3)).value_or(0) * (is_class ? 100 : 1);
  if (first < 100) return std::nullopt;
  return status_range{first, is_class ? first + 99 : first};
}

std::vector<int> parse_cpu_list(std::string_view text) {
  std::vector<int> cpus;
  for (const std::string_view range : split(text, ',')) {
    const auto ends = split(range, '-');
    const auto first = parse_number<int>(ends.front());
    const auto last = parse_number<int>(ends.back());
    if (ends.size() > 2 || !first || !last || *last < *first || *last >= CPU_SETSIZE) {
      fail("{} is not a list of CPUs; write it like 0,2-5", quote(text));
    }
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace cowrk
