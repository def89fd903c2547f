#include "cli/read_sweep.hpp"

#include <set>

#include "app/secrets.hpp"
#include "cli/common_flags.hpp"
#include "cli/complete_arguments.hpp"
#include "cli/sweep_text.hpp"

namespace cowrk::cli {
namespace {

constexpr std::size_t max_variants = 10000;

struct variant {
  arguments given;
  metrics::named_values label;
};

void apply_value(arguments& given, const flag* entry, const std::string& value) {
  if (entry == nullptr) {
    // The URL is swept; it replaces one given as an operand.
    if (has_url(given)) given.operands.erase(given.operands.begin());
    given.operands.insert(given.operands.begin(), value);
    given.typed.insert("url");
    return;
  }
  const std::string name(entry->name);
  given.places.erase(name);
  if (!entry->has(flag::repeats) || value == "off") given.unfilled.erase(name);
  if (given.unfilled.contains(name)) given.unfilled[name].push_back(value);
  const bool is_switch = entry->value_name.empty() || entry->has(flag::optional_value);
  const bool on =
      value == "on" || value == "true" || value == "yes" || (value == "1" && entry->value_name.empty());
  if (value == "off" || (is_switch && (value == "false" || value == "no" || value == "0"))) {
    given.flags.erase(name);
  } else if (entry->value_name.empty() && !on) {
    fail("--{} is a switch; sweep it like {}=off,on", name, name);
  } else {
    note_typed(given, name, value);
    if (!entry->has(flag::repeats)) given.flags.erase(name);
    given.flags[name].push_back(is_switch && on ? "true" : value);
  }
  if (name == "var") fill_flags(given);
}

/// Values that look alike once masked get a number, or they would be taken for repeats of one variant.
std::vector<std::string> label_values(std::string_view name, const std::vector<std::string_view>& values) {
  std::vector<std::string> labels;
  std::set<std::string> taken;
  for (const std::string_view value : values) {
    std::string label = mask_swept_value(name, value);
    if (!taken.insert(label).second || app::masks_without_digest(secret_of(name), value))
      label += fmt::format(" #{}", labels.size() + 1);
    labels.push_back(std::move(label));
  }
  return labels;
}

/// Every variant so far, once with each value of one more flag.
std::vector<variant> multiply(const std::vector<variant>& variants, std::string_view sweep) {
  if (sweep.find('=') == std::string_view::npos)
    fail("{} has no values; write it like connections=1,10,100", quote(sweep));
  const auto [name, entry, separator, values] = sweep_text(sweep);
  if (name != "url" && (entry == nullptr || !entry->shapes_load())) {
    fail("{} cannot be swept; use url, or the long name of a flag that shapes the load", quote(name));
  }
  for (const auto& [swept, value] : variants.front().label) {
    if (swept == name) fail("{} is swept twice; list all its values at once", name);
  }
  for (const std::string_view value : values) {
    if (value.empty() || std::count(values.begin(), values.end(), value) > 1)
      fail("a value of {} is empty or repeated", name);
  }
  if (variants.size() * values.size() > max_variants) fail("that makes more than {} variants", max_variants);

  const std::vector<std::string> labels = label_values(name, values);
  std::vector<variant> product;
  for (const variant& base : variants) {
    for (const std::string_view& value : values) {
      variant& next = product.emplace_back(base);
      apply_value(next.given, entry, std::string(value));
      next.label.emplace_back(name, labels[static_cast<std::size_t>(&value - values.data())]);
    }
  }
  return product;
}

}  // namespace

app::sweep_options read_sweep_options(const arguments& given, const app::cluster& peers,
                                      const scenarios::scenario_set& built_in) {
  app::sweep_options options;
  given.read("repeat", options.repeats, count_between{1, 100000});
  std::vector<variant> variants{{given, {}}};
  given.each("sweep", [&](const std::string& sweep) { variants = multiply(variants, sweep); });
  for (variant& each : variants)
    options.variants.push_back(
        {std::move(each.label), read_run_options(std::move(each.given), peers, built_in)});
  return options;
}

}  // namespace cowrk::cli
