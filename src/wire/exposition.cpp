#include "wire/exposition.hpp"

#include <array>
#include <cmath>

#include "text/strings.hpp"

namespace cowrk::wire {
namespace {

using role = exposed_sample::role;

std::string_view take_word(std::string_view& text) {
  text = trim(text);
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text.remove_prefix(word.size());
  return word;
}

/// The samples of a family follow its TYPE line.
void find_role(exposed_sample& sample, std::string_view family, std::string_view type) {
  constexpr std::array<std::pair<std::string_view, role>, 3> parts{
      {{"_sum", role::sum}, {"_count", role::count}, {"_bucket", role::bucket}}};
  sample.family = sample.name;
  const bool is_typed = sample.name == family && type != "untyped" && type != "unknown";
  if (is_typed ? type == "counter" : sample.name.ends_with("_total")) {
    sample.is = role::counter;
    if (sample.name.ends_with("_total")) sample.family.remove_suffix(std::string_view("_total").size());
  }
  if ((type != "histogram" && type != "summary") || !sample.name.starts_with(family)) return;
  for (const auto& [ending, part] : parts) {
    if (sample.name.substr(family.size()) != ending) continue;
    sample.is = part;
    sample.family = family;
  }
}

std::pair<std::string_view, std::string_view> take_label(std::string_view& labels) {
  std::string_view value = take_until_unquoted(labels, ',');
  const std::string_view name = trim(take_until(value, '='));
  value = trim(value);
  if (value.size() >= 2 && value.starts_with('"')) value = value.substr(1, value.size() - 2);
  return {name, value};
}

}  // namespace

std::string_view for_each_sample(std::string_view page,
                                 const std::function<void(const exposed_sample&)>& visit) {
  std::string_view family;
  std::string_view type;
  while (!page.empty()) {
    const std::string_view line = trim(take_until(page, '\n'));
    std::string_view rest = line;
    if (line.empty() || line.starts_with('#')) {
      if (take_word(rest) != "#" || take_word(rest) != "TYPE") continue;
      family = take_word(rest);
      type = take_word(rest);
      continue;
    }
    exposed_sample sample{.name = line.substr(0, line.find_first_of("{ \t"))};
    rest = trim(rest.substr(sample.name.size()));
    if (rest.starts_with('{')) {
      rest.remove_prefix(1);
      sample.labels = take_until_unquoted(rest, '}');
    }
    const std::string_view number = take_word(rest);
    const std::optional<double> value = parse_number<double>(number.substr(number.starts_with('+') ? 1 : 0));
    if (!value) return line;
    sample.value = *value;
    find_role(sample, family, type);
    if (std::isfinite(*value)) visit(sample);
  }
  return {};
}

bool has_labels(std::string_view labels, std::string_view wanted) {
  while (!trim(wanted).empty()) {
    const auto sought = take_label(wanted);
    bool is_found = false;
    for (std::string_view rest = labels; !rest.empty() && !is_found;) is_found = take_label(rest) == sought;
    if (!is_found) return false;
  }
  return true;
}

}  // namespace cowrk::wire
