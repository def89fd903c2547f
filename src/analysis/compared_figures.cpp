#include "analysis/compared_figures.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "metrics/figures.hpp"
#include "metrics/inference.hpp"
#include "metrics/run_verdict.hpp"
#include "text/digest.hpp"
#include "text/number_format.hpp"

namespace cowrk::analysis {
namespace {

/// A step with this many responses in every old run does not miss a new run by chance.
constexpr double regular_responses = 20;

/// A step, a target, a check or the totals, in each run of one side. Null where a run does not have it.
template <class Record>
struct series {
  const metrics::variant_runs* group;
  std::vector<const Record*> records;
  static inline const Record absent{};

  /// What `read` gives for each run, if anything.
  template <class Read>
  [[nodiscard]] std::vector<double> values(Read read) const {
    std::vector<double> found;
    for (std::size_t i = 0; i < records.size(); ++i) {
      if (const std::optional<double> value =
              read(records[i] != nullptr ? *records[i] : absent, *group->runs[i]))
        found.push_back(*value);
    }
    return found;
  }
};

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}
double median_of(const std::vector<double>& values) { return metrics::estimate_median(values).median; }

double responses_of(const metrics::tally& seen, const metrics::run_result& /*run*/) {
  return static_cast<double>(seen.requests.responses);
}

double arrivals_of(const metrics::tally& seen, const metrics::run_result& /*run*/) {
  return static_cast<double>(seen.outcomes.total() + seen.errors.connect);
}

/// The share that is bad, at its worst.
std::optional<double> bad_share(const metrics::figure& share, const metrics::figure_subject& of) {
  const std::optional<metrics::measurement> found = share.measure(of);
  if (!found) return std::nullopt;
  return share.higher_is_better() ? 1 - found->worst : found->worst;
}

/// One subject on both sides, and the figures that totals, steps and targets all have.
template <class Record>
struct subject {
  series<Record> before;
  series<Record> after;
  /// What the names of its figures start with.
  std::string prefix;
  std::vector<compared_figure>* figures;

  template <class Read>
  void add(compared_figure figure, Read read) const {
    figure.name.insert(0, prefix);
    figure.values.of_part = !prefix.empty();
    figure.values.before = before.values(read);
    figure.values.after = after.values(read);
    std::erase(figure.values.before, INFINITY);
    if (!figure.values.before.empty() && !figure.values.after.empty()) figures->push_back(std::move(figure));
  }

  void add_rate() const {
    const metrics::figure rate = metrics::figure_named("rps");
    add_rate(std::string(rate.kind->title), rate);
  }

  void add_rate(std::string name, const metrics::figure& rate) const {
    const double duration_s =
        std::max(median_of(before.group->values(&metrics::run_result::duration_s)), 1e-9);
    const auto read = [&](const metrics::tally& seen, const metrics::run_result& run) {
      return rate.value_of({run, seen});
    };
    add({std::move(name),
         {.of = figure_values::kind::rate,
          .events = median_of(before.values(read)) * duration_s,
          .resolution = 1 / duration_s},
         [=](double value) { return rate.show(value); }},
        read);
  }

  void add_latency(std::string name, std::optional<double> percent, bool gated) const {
    const metrics::statistic statistic{&metrics::latency_metric(), percent};
    const double beyond = median_of(before.values(responses_of)) * (1 - percent.value_or(50) / 100);
    add({std::move(name),
         {.events = beyond, .resolution = 1, .in_tail = percent > 50},
         [=](double value) { return std::isinf(value) ? "-" : statistic.show(value); },
         gated},
        [&](const metrics::tally& seen, const metrics::run_result& run) -> std::optional<double> {
          if (const auto found = metrics::figure_of(statistic).measure({run, seen})) return found->value;
          return arrivals_of(seen, run) > 0 && seen.requests.streaming == 0 ? std::optional<double>(INFINITY)
                                                                            : std::nullopt;
        });
  }

  void add_percentiles() const {
    for (const double percent : {50, 90, 99}) add_latency(fmt::format("p{}", percent), percent, true);
  }

  void add_errors() const {
    const metrics::figure errors = metrics::figure_named("errors").as_share();
    add({std::string(errors.kind->title),
         {.of = figure_values::kind::share, .events = median_of(before.values(arrivals_of))},
         format_share},
        [&](const metrics::tally& seen, const metrics::run_result& run) {
          return bad_share(errors, {run, seen});
        });
  }
};

/// How many samples decide that percentile of a stream's timing, or a figure for each request.
double samples_beyond(const metrics::statistic& timing, const metrics::run_result& run) {
  if (!timing.percentile) return responses_of(run, run);
  const metrics::histogram& samples = run.*std::get<metrics::timing>(timing.source->member);
  return static_cast<double>(samples.count()) * (1 - timing.percentile.value_or(50) / 100);
}

void gather_totals(const metrics::variant_runs& before, const metrics::variant_runs& after,
                   metrics::metric_table table, compared_figures& found) {
  const subject<metrics::run_result> whole{{&before, before.runs}, {&after, after.runs}, "", &found.totals};
  whole.add_rate();
  whole.add_latency("Mean", std::nullopt, false);
  whole.add_percentiles();
  whole.add_latency("p99.9", 99.9, false);
  whole.add_latency("Max", 100, false);
  whole.add_errors();
  for (const metrics::statistic& extra : metrics::statistics_with(metrics::metric::compared, table)) {
    const auto read = [&](const metrics::run_result& run, const auto& /*same*/) {
      const std::optional<metrics::measurement> measured = metrics::figure_of(extra).measure(run);
      return measured ? std::optional(measured->value) : std::nullopt;
    };
    if (sum_of(whole.before.values(read)) + sum_of(whole.after.values(read)) == 0) continue;
    const bool gated = extra.source->has(metrics::metric::gated);
    if (gated && whole.after.values(read).empty() && extra.percentile.value_or(50) == 50)
      found.losses.push_back(fmt::format("only the old file has {}", extra.source->name()));
    whole.add({extra.name(),
               {.events = gated ? samples_beyond(extra, *before.runs.front()) : INFINITY,
                .resolution = extra.percentile && extra.source->is_time() ? 1.0 : 0,
                .in_tail = !gated || extra.percentile > 50},
               [=](double value) { return extra.show(value); },
               gated},
              read);
  }
  for (const metrics::figure_kind& kind : metrics::stream_rates()) {
    const metrics::figure rate{&kind};
    if (sum_of(before.values([&](const metrics::run_result& run) { return rate.value_of(run); })) > 0)
      whole.add_rate(fmt::format("{}/sec", kind.title), rate);
  }
  for (const metrics::run_result* run : after.runs) {
    const std::string reason = run->aborted_by ? run->aborted_by->name : metrics::failed_end_of({run, 1});
    if (!reason.empty()) found.losses.push_back("a new run ended early: " + reason);
  }
  const std::vector<double> responses = whole.after.values(
      [](const metrics::run_result& run, const auto& /*same*/) { return run.has_answers() ? 1.0 : 0.0; });
  if (const auto silent = std::count(responses.begin(), responses.end(), 0.0))
    found.losses.push_back(
        fmt::format("no request got a response in {} of {} new runs", silent, responses.size()));
}

void gather_part(const std::string& name, const subject<metrics::step>& step, compared_figures& found) {
  const auto answers_of = [](const metrics::tally& seen, const metrics::run_result& /*run*/) {
    return static_cast<double>(seen.requests.responses + seen.requests.streaming);
  };
  const std::vector<double> old_responses = step.before.values(answers_of);
  const std::vector<double> responses = step.after.values(answers_of);
  const auto silent = std::count(responses.begin(), responses.end(), 0.0);
  const auto is_there = [](const metrics::step* record) { return record != nullptr; };
  if (std::none_of(step.after.records.begin(), step.after.records.end(), is_there)) {
    found.losses.push_back("only the old file has " + name);
    return;
  }
  // A short run may not get to every target of a long list.
  const bool was_due =
      sum_of(step.after.values(arrivals_of)) > 0 || sum_of(old_responses) >= regular_responses;
  const bool regular = *std::min_element(old_responses.begin(), old_responses.end()) >= regular_responses;
  if (sum_of(responses) == 0 ? was_due : regular && silent > 0)
    found.losses.push_back(
        fmt::format("{} got no response in {} of {} new runs", name, silent, responses.size()));
  if (sum_of(responses) == 0 && !was_due) return;
  step.add_rate();
  step.add_percentiles();
  step.add_errors();
}

void gather_part(const std::string& name, const subject<metrics::check_tally>& check,
                 compared_figures& found) {
  const auto made = [](const metrics::check_tally& seen, const metrics::run_result& /*run*/) {
    return static_cast<double>(seen.passed + seen.failed);
  };
  const std::vector<double> old_counts = check.before.values(made);
  const std::vector<double> counts = check.after.values(made);
  const auto unmade = std::count(counts.begin(), counts.end(), 0.0);
  if (sum_of(counts) == 0) {
    found.losses.push_back("only the old file has " + name);
  } else if (unmade > 0 && *std::min_element(old_counts.begin(), old_counts.end()) >= regular_responses) {
    found.losses.push_back(
        fmt::format("{} was never reached in {} of {} new runs", name, unmade, counts.size()));
  }
  check.add({"Failed",
             {.of = figure_values::kind::share, .events = median_of(check.before.values(made))},
             format_share},
            [&](const metrics::check_tally& seen, const metrics::run_result& run) -> std::optional<double> {
              if (made(seen, run) == 0) return std::nullopt;
              return bad_share(metrics::figure_named("checks"), {run, run, seen.name});
            });
}

template <class Record>
using records_by_name = std::map<std::string, std::vector<const Record*>>;

template <class Record>
records_by_name<Record> by_name(const metrics::variant_runs& group,
                                std::vector<Record> metrics::run_result::* list) {
  records_by_name<Record> found;
  for (std::size_t i = 0; i < group.runs.size(); ++i) {
    for (const Record& record : group.runs[i]->*list)
      found.try_emplace(record.name, group.runs.size()).first->second[i] = &record;
  }
  return found;
}

template <class Record>
void gather_parts(std::string_view noun, std::vector<Record> metrics::run_result::* list,
                  const metrics::variant_runs& before, const metrics::variant_runs& after,
                  compared_figures& found) {
  const records_by_name<Record> old_parts = by_name(before, list);
  records_by_name<Record> new_parts = by_name(after, list);
  // A token in a name may have been renewed since the old runs.
  std::multimap<std::string, std::string> renamed;
  for (const auto& [name, records] : new_parts) {
    if (!old_parts.contains(name)) renamed.emplace(without_digests(name), name);
  }
  for (const auto& [name, records] : old_parts) {
    auto match = new_parts.extract(name);
    if (const auto other = renamed.find(without_digests(name)); !match && other != renamed.end())
      match = new_parts.extract(renamed.extract(other).mapped());
    const std::string title = fmt::format("{} {}", noun, name);
    const series<Record> now{&after, match ? match.mapped() : std::vector<const Record*>(after.runs.size())};
    gather_part(title, subject<Record>{{&before, records}, now, title + ": ", &found.parts}, found);
  }
  for (const auto& [name, records] : new_parts) found.additions.push_back(fmt::format("{} {}", noun, name));
}

}  // namespace

compared_figures gather_figures(const metrics::variant_runs& before, const metrics::variant_runs& after,
                                metrics::metric_table table) {
  compared_figures found;
  gather_totals(before, after, table, found);
  gather_parts("step", &metrics::run_result::steps, before, after, found);
  gather_parts("target", &metrics::run_result::targets, before, after, found);
  gather_parts("transaction", &metrics::run_result::transactions, before, after, found);
  gather_parts("check", &metrics::run_result::scenario_checks, before, after, found);
  return found;
}

}  // namespace cowrk::analysis
