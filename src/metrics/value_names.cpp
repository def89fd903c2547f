#include "metrics/value_names.hpp"

#include <utility>

#include "text/strings.hpp"

namespace cowrk::metrics {
namespace {

bool is_own_name(std::string_view name) { return name != other_values && name != no_value; }

bool has_name(const std::vector<step>& list, std::string_view name) {
  return std::ranges::find(list, name, &step::name) != list.end();
}

/// Whether some of that name's figures may be among the list's others.
bool may_hide(const std::vector<step>& list, std::string_view name) {
  return is_own_name(name) && has_name(list, other_values) && !has_name(list, name);
}

}  // namespace

std::size_t value_names::index_of(std::string_view name) {
  if (const auto known = indexes_.find(name); known != indexes_.end()) return known->second;
  if (is_own_name(name)) {
    if (own_names_ == most_values || name.size() > longest_value) return index_of(other_values);
    ++own_names_;
  }
  names_.push_back(valid_utf8(name));
  return indexes_[std::string(name)] = names_.size() - 1;
}

void merge_values(std::vector<step>& into, const std::vector<step>& from) {
  std::map<std::string, step, std::less<>> merged;
  std::size_t own_names = 0;
  for (const std::vector<step>* side : {&std::as_const(into), &from}) {
    for (const step& each : *side) {
      std::string_view name = each.name;
      if (is_own_name(name) && !merged.contains(name)) {
        const bool is_whole = !may_hide(into, name) && !may_hide(from, name);
        if (!is_whole || own_names++ >= most_values) name = other_values;
      }
      merged[std::string(name)].tally::merge(each);
    }
  }
  into.clear();
  for (auto& [name, figures] : merged) into.emplace_back(std::move(figures)).name = name;
}

}  // namespace cowrk::metrics
