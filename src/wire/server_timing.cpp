#include "wire/server_timing.hpp"

#include <cmath>

#include "wire/fields.hpp"

namespace cowrk::wire {
namespace {

/// Only the first `dur` counts, as in a browser.
std::optional<double> duration_among(std::string_view parameters) {
  while (!parameters.empty()) {
    std::string_view value = take_until_unquoted(parameters, ';');
    if (!equals_ignoring_case(trim(take_until(value, '=')), "dur")) continue;
    value = trim(value);
    if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"'))
      value = value.substr(1, value.size() - 2);
    const std::optional<double> milliseconds = parse_number<double>(value);
    return milliseconds && std::isfinite(*milliseconds) && *milliseconds >= 0 ? milliseconds : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

void for_each_server_timing(std::string_view head,
                            const std::function<void(std::string_view, double)>& visit) {
  for_each_value(head, "server-timing", [&](std::string_view list) {
    while (!list.empty()) {
      std::string_view metric = take_until_unquoted(list, ',');
      const std::string_view name = take_until_unquoted(metric, ';');
      if (const std::optional<double> milliseconds = duration_among(metric); milliseconds && is_token(name))
        visit(name, *milliseconds);
    }
  });
}

}  // namespace cowrk::wire
