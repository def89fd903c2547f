#include "sim/check_oracle.hpp"

#include <fmt/format.h>

namespace cowrk::sim {
namespace {

using metrics::outcome;
using metrics::tally;
using metrics::verdict;

double arrivals_with(const tally& part, std::initializer_list<outcome> kinds) {
  std::uint64_t sum = 0;
  for (const outcome which : kinds) sum += part.outcomes[which];
  return static_cast<double>(sum);
}

double bad_in(const tally& part) {
  return arrivals_with(part, {outcome::late, outcome::wrong, outcome::failed, outcome::overdue});
}
double undecided_in(const tally& part) { return arrivals_with(part, {outcome::undecided}); }
double decided_in(const tally& part) { return bad_in(part) + arrivals_with(part, {outcome::good}); }
double all_in(const tally& part) { return decided_in(part) + undecided_in(part); }

bool is_outcome(const condition& asked, outcome which) {
  return asked.of == quantity::outcome && asked.detail == static_cast<unsigned>(which);
}
bool is_status(const condition& asked) {
  return asked.of == quantity::status || asked.of == quantity::status_class;
}
bool is_good_status(const condition& asked) {
  return is_status(asked) && asked.detail < (asked.of == quantity::status ? 400U : 4U);
}
bool is_floor(const condition& asked) {
  return asked.comparison.starts_with('>') || (asked.comparison == "=" && asked.bound > 0);
}
/// Whether more of it is better. A ceiling on any status takes that status to be bad.
bool is_good(const condition& asked) {
  return is_outcome(asked, outcome::good) || (is_good_status(asked) && is_floor(asked)) ||
         asked.of == quantity::checks;
}
/// Whether it counts what has no end yet, and so is a share of all arrivals.
bool is_of_all(const condition& asked) {
  return is_outcome(asked, outcome::undecided) || asked.of == quantity::unfinished ||
         asked.of == quantity::unsent;
}
bool is_of_decided(const condition& asked) {
  return (asked.of == quantity::errors || asked.of == quantity::outcome || is_status(asked)) &&
         !is_of_all(asked);
}

double count_statuses(const condition& asked, const metrics::status_counts& counts) {
  std::uint64_t sum = 0;
  for (const auto& [status, count] : counts)
    sum +=
        (asked.of == quantity::status ? status : status / 100) == static_cast<int>(asked.detail) ? count : 0;
  return static_cast<double>(sum);
}

/// The good share that stray errors and failed connects leave at most.
double left_by_other_errors(const tally& part) {
  const auto strays = static_cast<double>(part.errors.stray);
  const auto connects = static_cast<double>(part.errors.connect);
  const double good = arrivals_with(part, {outcome::good});
  const double after_strays = good > strays ? (good - strays) / decided_in(part) : 0;
  return std::min(strays > 0 ? after_strays : 1,
                  connects > 0 ? decided_in(part) / (decided_in(part) + connects) : 1);
}

bool has_answers(const tally& part) {
  return part.requests.responses > 0 || (part.requests.streaming > 0 && part.requests.unmet == 0);
}

/// The sample of that rank, to the histogram's three digits. The smallest and the largest are exact.
double percentile_of(const metrics::histogram& samples, unsigned percent) {
  if (percent == 0) return static_cast<double>(samples.min());
  std::uint64_t seen = 0;
  for (const metrics::histogram::bucket& each : samples.buckets()) {
    seen += each.count;
    if (100 * seen >= percent * samples.count())
      return static_cast<double>(std::min(metrics::histogram::highest_in(each.index), samples.max()));
  }
  return 0;
}

bool holds(const condition& asked, double value) {
  // A bound that is typed as the figure is the figure, whatever a division has rounded.
  if (std::abs(value - asked.bound) <= 1e-12 * asked.bound) return asked.comparison.ends_with('=');
  return asked.comparison.starts_with(value < asked.bound ? '<' : '>');
}

std::string name_of_figure(const condition& asked) {
  switch (asked.of) {
    case quantity::errors: return "errors";
    case quantity::outcome: return std::string(name_of(static_cast<outcome>(asked.detail)));
    case quantity::status: return std::to_string(asked.detail);
    case quantity::status_class: return fmt::format("{}xx", asked.detail);
    case quantity::unfinished: return "unfinished";
    case quantity::unsent: return "unsent";
    case quantity::rps: return "rps";
    case quantity::success_rps: return "success_rps";
    case quantity::checks: return "checks";
    default:
      return asked.detail % 100 != 0 ? fmt::format("p{}", asked.detail)
                                     : std::array{"min", "max"}.at(asked.detail / 100);
  }
}

}  // namespace

std::string condition::text() const {
  return fmt::format("{}{}{}{}{}{}{}", part.name, part.name.empty() ? "" : ".", name_of_figure(*this),
                     comparison, bound, is_share ? "%" : "", of == quantity::latency ? "us" : "");
}

double check_oracle::count_of(const condition& asked) const {
  const tally& part = *asked.part.figures;
  switch (asked.of) {
    case quantity::errors: return bad_in(part) + static_cast<double>(part.errors.stray);
    case quantity::outcome: return arrivals_with(part, {static_cast<outcome>(asked.detail)});
    case quantity::unfinished: return static_cast<double>(part.requests.unfinished);
    case quantity::unsent: return static_cast<double>(part.requests.unsent);
    case quantity::checks: return static_cast<double>(truth_.checks.passed);
    default:
      return count_statuses(asked, part.good_status) +
             (is_good(asked) && asked.is_share ? 0 : count_statuses(asked, part.bad_status));
  }
}

/// The share of the time that the server was out for that part.
double check_oracle::time_out_of(const true_part& part) const {
  double silent_s = part.figures->silent_s;
  for (const auto& [name, step] : truth_.steps) {
    if (part.name.empty() && step.silent_s > 0) silent_s += step.silent_s * all_in(step) / all_in(truth_.run);
  }
  const double out_s = std::max(silent_s, truth_.run.outage_s);
  return out_s > 0 ? std::min(out_s / truth_.run.duration_s, 1.0) : 0;
}

bool check_oracle::has_data(const condition& asked) const {
  const tally& part = *asked.part.figures;
  const metrics::error_counts& errors = part.errors;
  switch (asked.of) {
    case quantity::errors:
      return decided_in(part) > 0 || errors.stray > 0 || (errors.connect > 0 && !asked.is_share);
    case quantity::outcome: return (is_of_all(asked) ? all_in(part) : decided_in(part)) > 0;
    case quantity::status:
    case quantity::status_class: return !part.good_status.empty() || !part.bad_status.empty();
    case quantity::unfinished:
    case quantity::unsent:
      return all_in(part) > 0 && (has_answers(part) || errors.total() > 0 || part.events > 0);
    case quantity::checks: return truth_.checks.passed + truth_.checks.failed > 0;
    case quantity::latency: return part.requests.responses > 0 && part.latency.count() > 0;
    default: return part.requests.responses > 0;
  }
}

double check_oracle::share_of(const condition& asked) const {
  const tally& part = *asked.part.figures;
  double whole = is_of_all(asked) ? all_in(part) : decided_in(part);
  if (asked.of == quantity::checks) whole = static_cast<double>(truth_.checks.passed + truth_.checks.failed);
  // Stray errors can outnumber the arrivals.
  return count_of(asked) >= whole ? 1 : count_of(asked) / whole;
}

std::optional<double> check_oracle::value_of(const condition& asked) const {
  if (!has_data(asked)) return std::nullopt;
  const tally& part = *asked.part.figures;
  if (asked.is_share) return 100 * share_of(asked);
  if (asked.of == quantity::latency) return percentile_of(part.latency, asked.detail);
  if (asked.of != quantity::rps && asked.of != quantity::success_rps) return count_of(asked);
  const std::uint64_t answers =
      asked.of == quantity::rps ? part.requests.responses - part.requests.redirected - part.requests.renewals
                                : part.outcomes[outcome::good] - part.good_streams;
  return static_cast<double>(answers) / truth_.run.duration_s;
}

std::optional<double> check_oracle::worst_of(const condition& asked) const {
  const tally& part = *asked.part.figures;
  if (!has_data(asked) || is_of_all(asked)) return value_of(asked);
  if (!asked.is_share)
    return asked.of == quantity::errors ? std::max(count_of(asked), static_cast<double>(part.errors.connect))
                                        : value_of(asked);
  // All is reckoned on the good side: what is left of the share, or of the time.
  const double well = is_good(asked) ? share_of(asked) : 1 - share_of(asked);
  double well_in_time = 1 - time_out_of(asked.part);
  if (const double open = undecided_in(part) + static_cast<double>(part.good_streams); !is_closed_loop_)
    well_in_time = std::max(well_in_time, open > 0 ? well * (all_in(part) - open) / all_in(part) : well);
  const bool covers_all_errors =
      asked.of == quantity::errors || (is_good(asked) && asked.of != quantity::checks);
  const double left = std::min(well_in_time, covers_all_errors ? left_by_other_errors(part) : 1);
  if (well <= left) return value_of(asked);
  return 100 * (is_good(asked) ? left : 1 - left);
}

verdict check_oracle::verdict_of(const condition& asked) const {
  const tally& part = *asked.part.figures;
  if ((is_of_decided(asked) || asked.of == quantity::success_rps) && undecided_in(part) > decided_in(part))
    return verdict::undecided;
  const std::optional<double> value = value_of(asked);
  const std::optional<double> worst = worst_of(asked);
  if (!value || !worst) return verdict::no_data;
  // An outage can fail a check, but never pass one.
  return holds(asked, *value) && holds(asked, *worst) ? verdict::passed : verdict::failed;
}

std::vector<condition> check_oracle::implied_by(const std::vector<condition>& own) const {
  const auto guards_errors = [](const condition& each) {
    return each.part.name.empty() &&
           (each.of == quantity::errors ||
            (each.is_share && is_floor(each) && is_good(each) && each.of != quantity::checks));
  };
  std::vector<condition> implied;
  if (own.empty()) return implied;
  const true_part run{"", &truth_.run};
  if (std::ranges::none_of(own, guards_errors)) implied.push_back({run, quantity::errors, 0, true, "<", 1});
  if (truth_.checks.passed + truth_.checks.failed > 0 &&
      std::ranges::count(own, quantity::checks, &condition::of) == 0)
    implied.push_back({run, quantity::checks, 0, true, ">", 99});
  return implied;
}

std::string_view check_oracle::verdict_of_run(const std::vector<verdict>& checks) const {
  const bool has_stalled = std::ranges::any_of(truth_.histories, &history::has_stalled);
  if (std::ranges::any_of(checks, [&](verdict each) { return each != verdict::passed || has_stalled; }))
    return "failed";
  return has_answers(truth_.run) ? "passed" : "no_response";
}

}  // namespace cowrk::sim
