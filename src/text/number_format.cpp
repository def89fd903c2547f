#include "text/number_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace cowrk {
namespace {

std::string scaled(double amount, double step, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; amount >= step * 0.85 && unit + 1 != units.end(); ++unit) amount /= step;
  return fmt::format("{:.2f}{}", amount, *unit);
}

}  // namespace

std::string format_microseconds(double microseconds) {
  return microseconds < 1e6 ? scaled(microseconds, 1000, {"us", "ms"})
                            : scaled(microseconds / 1e6, 60, {"s", "m"});
}

std::string format_metric(double amount) { return scaled(amount, 1000, {"", "k", "M", "G", "T"}); }
std::string format_binary(double bytes) { return scaled(bytes, 1024, {"", "K", "M", "G", "T"}); }

std::string format_length(double seconds) {
  const auto microseconds = std::llround(seconds * 1e6);
  if (microseconds > 0 && microseconds % 60'000'000 == 0)
    return fmt::format("{}m", microseconds / 60'000'000);
  if (microseconds % 1'000'000 == 0) return fmt::format("{}s", microseconds / 1'000'000);
  return microseconds % 1000 == 0 ? fmt::format("{}ms", microseconds / 1000)
                                  : fmt::format("{}us", microseconds);
}

std::string format_share(double share) {
  const double nearest_end = std::min(std::abs(share), std::abs(1 - share)) * 100;
  const int digits =
      nearest_end > 0 && nearest_end < 0.01 ? static_cast<int>(std::ceil(-std::log10(nearest_end))) : 2;
  return fmt::format("{:.{}f}%", share * 100, digits);
}

std::string format_cpu_list(const std::vector<int>& cpus) {
  const std::set<int> all(cpus.begin(), cpus.end());
  std::string text;
  for (const int cpu : all) {
    if (!all.contains(cpu - 1)) {
      text += fmt::format("{}{}", text.empty() ? "" : ",", cpu);
    } else if (!all.contains(cpu + 1)) {
      text += fmt::format("-{}", cpu);
    }
  }
  return text;
}

}  // namespace cowrk
