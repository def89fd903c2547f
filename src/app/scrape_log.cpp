#include "app/scrape_log.hpp"

#include <cmath>

#include "core/errors.hpp"
#include "text/strings.hpp"
#include "wire/exposition.hpp"

namespace cowrk::app {
namespace {

using role = wire::exposed_sample::role;

constexpr std::size_t longest_series_name = 1024;

}  // namespace

scrape_log::page_values scrape_log::read(std::string_view page, std::vector<bool>& was_seen,
                                         bool& has_more) const {
  page_values found;
  std::size_t new_series = 0;
  const auto note = [&](std::string_view name, reading is, const wire::exposed_sample& sample) {
    const series_key key(name, sample.labels.empty() ? "" : fmt::format("{{{}}}", sample.labels));
    const bool is_new = !histories_.contains(key) && !found.contains(key);
    if (is_new && (name.size() + key.second.size() > longest_series_name ||
                   histories_.size() + new_series++ >= most_series)) {
      has_more = true;
      return;
    }
    found[key].first = is;
    values& own = found[key].second;
    (is == reading::mean && sample.is == role::count ? own.count : own.amount) = sample.value;
  };
  const std::string_view misfit = wire::for_each_sample(page, [&](const wire::exposed_sample& sample) {
    bool by_name = false;
    bool by_family = chosen_.empty();
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      const metric_choice& each = chosen_[i];
      if ((each.name != sample.name && each.name != sample.family) ||
          !wire::has_labels(sample.labels, each.labels))
        continue;
      (each.name == sample.family ? by_family : by_name) = true;
      was_seen[i] = true;
    }
    const bool is_part = sample.is != role::gauge && sample.is != role::counter;
    if (by_name || (by_family && !is_part))
      note(sample.name, sample.is == role::gauge ? reading::value : reading::per_second, sample);
    if (by_family && is_part && sample.is != role::bucket) note(sample.family, reading::mean, sample);
  });
  if (!misfit.empty()) fail("it is not in Prometheus's text format: one line is {}", quote(misfit));
  return found;
}

void scrape_log::check(std::string_view page) const {
  std::vector<bool> was_seen(chosen_.size());
  bool has_more = false;
  const page_values found = read(page, was_seen, has_more);
  if (!has_more) return;
  if (!chosen_.empty())
    fail("the chosen metrics have over {} series; choose by label, as in 'NAME{{code=\"200\"}}'",
         most_series);
  fail("it has over {} series; choose some, as with --scrape-metric {}", most_series,
       found.empty() ? "NAME" : printable(found.begin()->first.first));
}

void scrape_log::add(double t_s, std::string_view page) {
  for (auto& [key, latest] : read(page, was_seen_, has_left_some_out_)) {
    history& own = histories_.try_emplace(key, history{latest.first}).first->second;
    latest.second.t_s = t_s;
    own.add(latest.second);
  }
}

void scrape_log::history::add(const values& now) {
  const bool has_restarted = is == reading::mean ? now.count < stated.count : now.amount < stated.amount;
  if (is == reading::value) {
    total.amount += now.amount;
  } else if (readings > 0) {
    total.amount += now.amount - (has_restarted ? 0 : stated.amount);
    total.count += now.count - (has_restarted ? 0 : stated.count);
  }
  total.t_s = now.t_s;
  stated = now;
  if (readings++ % stride != 0) return;
  kept.push_back(is == reading::value ? now : total);
  if (kept.size() <= most_points) return;
  for (std::size_t i = 0; 2 * i < kept.size(); ++i) kept[i] = kept[2 * i];
  kept.resize((kept.size() + 1) / 2);
  stride *= 2;
}

std::vector<metrics::scraped_series> scrape_log::series(const std::string& url, double end_s) const {
  std::vector<metrics::scraped_series> all;
  for (const auto& [key, own] : histories_) {
    metrics::scraped_series made{url, key.first, key.second, own.is};
    const reading is = own.is;
    const auto gain = [is](const values& from, const values& to) -> std::optional<double> {
      const double span = is == reading::mean ? to.count - from.count : to.t_s - from.t_s;
      const double value = is == reading::value ? to.amount : (to.amount - from.amount) / span;
      return std::isfinite(value) ? std::optional(value) : std::nullopt;
    };
    for (std::size_t i = 0; i < own.kept.size(); ++i) {
      if (const std::optional<double> value = gain(own.kept[i > 0 ? i - 1 : 0], own.kept[i]))
        made.points.push_back({std::min(own.kept[i].t_s, end_s), *value});
    }
    const std::optional<double> whole = gain(own.kept.front(), own.total);
    if (!whole || made.points.empty()) continue;
    made.mean = *whole / (is == reading::value ? static_cast<double>(own.readings) : 1);
    all.push_back(std::move(made));
  }
  return all;
}

std::vector<metric_choice> scrape_log::unseen() const {
  std::vector<metric_choice> missing;
  for (std::size_t i = 0; i < chosen_.size(); ++i) {
    if (!was_seen_[i]) missing.push_back(chosen_[i]);
  }
  return missing;
}

}  // namespace cowrk::app
