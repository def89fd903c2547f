#include "sim/oracle.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "sim/books.hpp"
#include "sim/verdict_trial.hpp"

namespace cowrk::sim {
namespace {

/// A target is named "GET http://host/step/{{seq}}".
std::string path_of(std::string_view name) {
  if (name.ends_with('}')) name = name.substr(0, name.rfind('/'));
  return std::string(name.substr(name.rfind('/')));
}

class differences {
 public:
  template <class Value>
  void compare(std::string_view name, const Value& reported, const Value& expected) {
    if (reported != expected)
      text += fmt::format("{}{} is {}, but should be {}\n", subject, name, reported, expected);
  }

  void compare(std::string_view name, const metrics::histogram& reported,
               const metrics::histogram& expected) {
    const auto summary = [](const metrics::histogram& of) {
      return std::tuple(of.count(), of.min(), of.max(), of.sum());
    };
    compare(name, summary(reported), summary(expected));
    if (text.empty() && reported.buckets() != expected.buckets())
      text += fmt::format("{}{} has other samples\n", subject, name);
  }

  void compare(std::string_view name, const metrics::outcome_counts& reported,
               const metrics::outcome_counts& expected) {
    for (const metrics::outcome which : metrics::all_outcomes) {
      if (reported[which] != expected[which])
        compare(fmt::format("{} {}", name, name_of(which)), reported[which], expected[which]);
    }
  }

  void compare_streams(const metrics::tally& reported, const metrics::tally& expected) {
    compare("streaming", reported.requests.streaming, expected.requests.streaming);
    compare("unmet", reported.requests.unmet, expected.requests.unmet);
    compare("good streams", reported.good_streams, expected.good_streams);
    compare("empty streams", reported.empty_streams, expected.empty_streams);
    compare("events", reported.events, expected.events);
    compare("first event", reported.first_event, expected.first_event);
    compare("event gap", reported.event_gap, expected.event_gap);
    compare("ttft", reported.ttft, expected.ttft);
    compare("itl", reported.itl, expected.itl);
  }

  void compare(const metrics::tally& reported, const metrics::tally& expected) {
    compare("outcome", reported.outcomes, expected.outcomes);
    compare("the good ones' statuses", reported.good_status, expected.good_status);
    compare("the bad ones' statuses", reported.bad_status, expected.bad_status);
    compare("late responses", reported.requests.late, expected.requests.late);
    compare("redirected", reported.requests.redirected, expected.requests.redirected);
    compare("renewals", reported.requests.renewals, expected.requests.renewals);
    compare("missed expectations", reported.errors.expectation, expected.errors.expectation);
    compare("stray errors", reported.errors.stray, expected.errors.stray);
    compare("hanging", reported.hanging, expected.hanging);
    compare("silence", reported.silent_s, expected.silent_s);
    compare_streams(reported, expected);
    compare("sent", reported.requests.sent, expected.requests.sent);
    compare("responses", reported.requests.responses, expected.requests.responses);
    compare("failed", reported.requests.failed, expected.requests.failed);
    compare("unfinished", reported.requests.unfinished, expected.requests.unfinished);
    compare("unsent", reported.requests.unsent, expected.requests.unsent);
    compare("resent", reported.requests.resent, expected.requests.resent);
    compare("unreached", reported.requests.unreached, expected.requests.unreached);
    compare("read errors", reported.errors.read, expected.errors.read);
    compare("write errors", reported.errors.write, expected.errors.write);
    compare("timeouts", reported.errors.timeout, expected.errors.timeout);
    compare("bad statuses", reported.errors.status, expected.errors.status);
    compare("statuses", reported.status, expected.status);
    compare("latency", reported.latency, expected.latency);
    std::uint64_t causes = 0;
    for (const auto& [cause, count] : reported.errors.causes) causes += count;
    compare("the sum of causes", causes,
            reported.errors.total() - (names_statuses ? 0 : reported.errors.status));
  }

  /// With expectations, a bad status has a cause too.
  bool names_statuses = false;
  std::string subject;
  std::string text;
};

void compare_intervals(differences& found, const metrics::run_result& reported) {
  metrics::interval all;
  for (const metrics::interval& span : reported.intervals.intervals()) all.merge(span);
  found.compare("the intervals' responses", all.responses, reported.requests.responses);
  found.compare("the intervals' errors", all.errors, reported.errors.total());
  found.compare("the intervals' latency", all.latency.unpack(), reported.latency);
  found.compare("the intervals' outcome", all.outcomes, reported.outcomes);
}

void compare_parts(differences& found, const metrics::run_result& reported, books& expected) {
  std::set<std::string> missing;
  for (const auto* parts : {&expected.steps, &expected.transactions}) {
    for (const auto& [name, part] : *parts) {
      if (part.outcomes.total() > 0) missing.insert(name);
    }
  }
  for (const auto* parts : {&reported.steps, &reported.targets}) {
    for (const metrics::step& step : *parts) {
      found.subject = fmt::format("{}: ", step.name);
      found.compare(step, expected.steps[path_of(step.name)]);
      // The journal does not show which step a failed connect was for.
      expected.steps[path_of(step.name)].errors.connect = step.errors.connect;
      missing.erase(path_of(step.name));
      metrics::outcome_counts in_intervals;
      for (const metrics::interval& span : step.intervals.intervals()) in_intervals.merge(span.outcomes);
      if (reported.duration_s > 0) found.compare("the intervals' outcome", in_intervals, step.outcomes);
    }
  }
  for (const metrics::step& each : reported.transactions) {
    found.subject = fmt::format("{}: ", each.name);
    found.compare("outcome", each.outcomes, expected.transactions[each.name].outcomes);
    missing.erase(each.name);
  }
  found.subject.clear();
  found.compare("the parts that are missing", missing, {});
}

/// They must be the top of the latency, each with parts that fit into it.
void compare_slowest(differences& found, const metrics::run_result& reported,
                     const metrics::histogram& latency) {
  std::vector<std::size_t> top;
  for (const metrics::histogram::bucket& each : latency.buckets())
    top.insert(top.begin(), std::min<std::uint64_t>(each.count, 20), each.index);
  top.resize(std::min<std::size_t>(top.size(), 20));
  std::vector<std::size_t> listed;
  for (const metrics::sampled_request& each : reported.tail.slowest.sorted()) {
    listed.push_back(metrics::histogram::index_of(each.latency_us));
    found.compare(
        "that a slow request's parts fit",
        std::max({each.waiting_us, each.connect_us, each.first_byte_us, each.body_us()}) <= each.latency_us,
        true);
    found.compare("that a slow response has a connection", each.status == 0 || each.connection > 0, true);
  }
  found.compare("the slowest", listed, top);
}

/// Each arrival is in one group.
void compare_groups(differences& found, const metrics::run_result& reported, const metrics::tally& expected) {
  metrics::tally all;
  for (const metrics::step& group : reported.groups) {
    found.compare("that a group's counts add up", group.is_balanced(), true);
    all.merge(group);
  }
  found.subject = "the groups: ";
  found.compare("outcome", all.outcomes, expected.outcomes);
  found.compare("the good ones' statuses", all.good_status, expected.good_status);
  found.compare("the bad ones' statuses", all.bad_status, expected.bad_status);
  found.compare("timeouts", all.errors.timeout, expected.errors.timeout);
  found.compare("latency", all.latency, expected.latency);
  found.compare_streams(all, expected);
  found.subject.clear();
}

std::string compare(const trial& what, const metrics::run_result& reported, books& expected) {
  const engine::plan& plan = what.plan;
  differences found{.names_statuses = what.expects_value || !what.expected_statuses.empty()};
  found.compare(reported, expected.run);
  found.compare("connect errors", reported.errors.connect, expected.run.errors.connect);
  found.compare("due", reported.due, expected.run.due);
  found.compare("duration", reported.duration_s, expected.run.duration_s);
  found.compare("uncorrected latency", reported.uncorrected_latency, expected.run.uncorrected_latency);
  found.compare("first byte", reported.first_byte, expected.run.first_byte);
  found.compare("connect time", reported.connect_time, expected.run.connect_time);
  found.compare("long waits", reported.long_waits, expected.run.long_waits);
  found.compare("outage", reported.outage_s, expected.run.outage_s);
  if (what.origins() == 1)
    found.compare("connection wait", reported.connection_wait, expected.run.connection_wait);
  found.compare("that connection waits end by the send",
                reported.connection_wait.sum() <= expected.most_connection_wait_us, true);
  found.compare("lag", reported.lag, expected.run.lag);
  // The journal does not say which bytes are the warm-up's, or those of HTTP/2's opening.
  if (plan.warmup == duration::zero() && !plan.http2) {
    found.compare("bytes read", reported.bytes_read, expected.run.bytes_read);
    found.compare("bytes written", reported.bytes_written, expected.run.bytes_written);
  }
  if (reported.duration_s > 0) compare_intervals(found, reported);
  compare_slowest(found, reported, expected.run.latency);
  if (!reported.grouped_by.empty()) compare_groups(found, reported, expected.run);

  const metrics::check_tally checks =
      reported.scenario_checks.empty() ? metrics::check_tally{} : reported.scenario_checks.front();
  found.compare("scenario checks", std::pair(checks.passed, checks.failed),
                std::pair(expected.checks.passed, expected.checks.failed));
  compare_parts(found, reported, expected);
  return found.text;
}

/// The names that a check can start with, and their true figures.
std::vector<true_part> parts_of(const metrics::run_result& reported, const books& expected) {
  std::vector<true_part> parts{{"", &expected.run}};
  for (const auto* steps : {&reported.steps, &reported.targets}) {
    for (const metrics::step& each : *steps)
      parts.push_back({each.name, &expected.steps.at(path_of(each.name))});
  }
  for (const metrics::step& each : reported.transactions)
    parts.push_back({each.name, &expected.transactions.at(each.name), true});
  return parts;
}

}  // namespace

std::string judge(const trial& what, const trial_outcome& outcome, coverage* reached) {
  if (!outcome.run.failure.empty()) return fmt::format("the run failed: {}\n", outcome.run.failure);
  std::unique_ptr<books> expected;
  try {
    expected = keep_books(what, outcome);
  } catch (const setup_error& problem) {
    return fmt::format("{}\n", problem.what());
  }
  const metrics::run_result& reported = outcome.run.result;
  std::string faults = compare(what, reported, *expected);
  coverage unread;
  coverage& seen = reached != nullptr ? *reached : unread;
  seen.add_trial(what, *expected);
  if (faults.empty()) faults = try_checks(what, *expected, parts_of(reported, *expected), reported, seen);
  return faults;
}

}  // namespace cowrk::sim
