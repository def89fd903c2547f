#include "sim/oracle.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "sim/outage_oracle.hpp"

namespace cowrk::sim {
namespace {

/// Adds up the figures that the threads' histories call for.
class bookkeeper {
 public:
  explicit bookkeeper(const trial& what) : plan_(what.plan), has_one_origin_(what.servers.size() == 1) {}

  void add(history past) {
    threads_.push_back({past.counting_from, past.end});
    std::sort(past.requests.begin(), past.requests.end(),
              [](const request_history& a, const request_history& b) { return a.ended_as < b.ended_as; });
    for (const request_history& request : past.requests) add_request(past, request);
    for (const time_point due : past.backlog) {
      ++run.due;
      ++run.requests.unsent;
      past.end - due >= plan_.timeout ? add_timeout(run, past.end - due) : add_wait(run, past.end - due);
    }
    const auto is_counted = [&](const incident& each) {
      return plan_.warmup == duration::zero() || each.at >= past.counting_from;
    };
    for (const incident& each : past.connects) {
      if (is_counted({each.from, each.from})) run.connect_time.record(to_microseconds(each.at - each.from));
    }
    for (const incident& each : past.failed_connects) {
      if (each.at >= past.counting_from)
        threads_.back().attempts.push_back({each.from, each.at, attempt::ending::failure});
    }
    for (const incident& each : past.failed_connects) run.errors.connect += is_counted(each) ? 1 : 0;
    for (const incident& each : past.loose_read_errors) run.errors.read += is_counted(each) ? 1 : 0;
    run.bytes_read += past.bytes_read;
    run.bytes_written += past.bytes_written;
    run.duration_s = std::max(run.duration_s, to_seconds(past.end - past.counting_from));
  }

  /// What was still waiting is judged against the answers of all threads.
  void finish() {
    const std::uint64_t p99 =
        answered_.count() > 0
            ? metrics::histogram::highest_in(metrics::histogram::index_of(answered_.percentile(99)))
            : 0;
    const std::uint64_t usual_us = p99 + 1000;
    for (const auto& [tally, waited_us] : waits_) {
      if (answered_.count() == 0 || waited_us <= usual_us) continue;
      tally->latency.record(waited_us);
      run.long_waits += tally == &run ? 1 : 0;
    }
    const std::uint64_t service_us =
        run.uncorrected_latency.count() > 0 ? run.uncorrected_latency.percentile(99) + 1000 : usual_us;
    run.outage_s = to_seconds(outage_of(threads_, 2 * std::chrono::microseconds(service_us),
                                        2 * std::chrono::microseconds(usual_us)));
  }

  metrics::run_result run;
  /// With several origins, the wait for a connection ends at a moment that the journal does not show.
  double most_connection_wait_us = 0;
  std::map<std::string, metrics::tally> steps;

 private:
  static void add_timeout(metrics::tally& to, duration waited) {
    ++to.errors.timeout;
    to.latency.record(to_microseconds(waited));
  }

  void add_wait(metrics::tally& to, duration waited) { waits_.emplace_back(&to, to_microseconds(waited)); }

  void add_attempt(const request_history& request) {
    using enum attempt::ending;
    const time_point from = request.sends.empty() ? request.taken_at : request.sends.front();
    attempt::ending how = request.outcome == fate::waiting ? open : failure;
    if (request.outcome == fate::answered && request.ended_at - from < plan_.timeout)
      how = request.status < 400 ? good : bad_status;
    if (request.outcome != fate::given_up) threads_.back().attempts.push_back({from, request.ended_at, how});
  }

  void note_warmup_response(const request_history& request) {
    thread_attempts& thread = threads_.back();
    if (request.outcome != fate::answered || request.status >= 400) return;
    const time_point sent = request.sends.front();
    if (sent < thread.start && thread.start <= request.ended_at && request.ended_at - sent < plan_.timeout)
      thread.first_from_warmup = std::min(thread.first_from_warmup, request.ended_at);
  }

  void add_request(const history& past, request_history request) {
    if (request.in_warmup) {
      // It counts only if it is still open a whole timeout later, or at the end; then as if it began with the
      // run.
      const time_point adoption = std::min(past.counting_from + plan_.timeout, past.end);
      if (request.ended_at < adoption || (request.ended_at == adoption && adoption == past.end) ||
          past.end <= past.counting_from) {
        note_warmup_response(request);
        return;
      }
      request.taken_at = past.counting_from;
      if (request.due != never) request.due = past.counting_from;
      if (!request.sends.empty()) request.sends.front() = std::max(request.sends.front(), past.counting_from);
      if (request.sends.size() > 1)
        request.sends.erase(std::remove_if(request.sends.begin() + 1, request.sends.end(),
                                           [&](time_point at) { return at < adoption; }),
                            request.sends.end());
    } else if (plan_.paced()) {
      ++run.due;
      if (request.starts_batch) {
        if (has_one_origin_) run.connection_wait.record(to_microseconds(request.taken_at - request.due));
        const time_point started_by =
            request.sends.empty() ? std::min(request.ended_at, past.end) : request.sends.front();
        most_connection_wait_us += static_cast<double>(to_microseconds(started_by - request.due));
        run.lag.record(0);
      }
    }
    const time_point end = std::min(request.ended_at, past.end);
    add_attempt(request);
    const bool has_latency = add_to(run, request, end);
    if (!request.step.empty()) add_to(steps[request.step], request, end);
    if (request.sends.empty()) return;
    if (has_latency && plan_.paced())
      run.uncorrected_latency.record(to_microseconds(end - request.sends.front()));
    if (request.outcome == fate::answered)
      run.first_byte.record(to_microseconds(request.first_byte_at - request.sends.front()));
  }

  void add_unsent(metrics::tally& to, const request_history& request, time_point end) {
    const bool paced = request.due != never;
    const duration waited = end - (paced ? request.due : request.taken_at);
    const bool timed_out = request.outcome == fate::starved ||
                           (waited >= plan_.timeout && (paced || request.outcome == fate::waiting));
    if (!paced && !timed_out && request.outcome == fate::waiting) return;
    ++to.requests.unsent;
    if (timed_out) {
      add_timeout(to, waited);
    } else if (request.outcome == fate::waiting) {
      add_wait(to, waited);
    } else {
      ++to.requests.unreached;
    }
  }

  /// Returns whether the request entered the latency at once.
  bool add_to(metrics::tally& to, const request_history& request, time_point end) {
    if (request.sends.empty()) {
      add_unsent(to, request, end);
      return false;
    }
    ++to.requests.sent;
    to.requests.resent += request.sends.size() - 1;
    const duration waited = end - std::min(request.due, request.sends.front());
    const bool timed_out = waited >= plan_.timeout || request.outcome == fate::aborted;
    to.errors.timeout += timed_out ? 1 : 0;
    to.errors.read += request.outcome == fate::read_error ? 1 : 0;
    to.errors.write += request.outcome == fate::write_error ? 1 : 0;
    bool has_latency = timed_out;
    if (request.outcome == fate::answered) {
      ++to.requests.responses;
      if (request.status != 0) ++to.status[static_cast<int>(request.status)];
      to.errors.status += request.status >= 400 ? 1 : 0;
      has_latency = !plan_.batch_latency || request.ends_batch;
      if (has_latency && &to == &run) answered_.record(to_microseconds(waited));
    } else {
      ++(request.outcome == fate::waiting ? to.requests.unfinished : to.requests.failed);
    }
    if (request.outcome == fate::waiting && !timed_out) add_wait(to, waited);
    if (has_latency) to.latency.record(to_microseconds(waited));
    return has_latency;
  }

  const engine::plan& plan_;
  bool has_one_origin_;
  metrics::histogram answered_;
  std::vector<std::pair<metrics::tally*, std::uint64_t>> waits_;
  std::vector<thread_attempts> threads_;
};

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

  void compare(const metrics::tally& reported, const metrics::tally& expected) {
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
    compare("the sum of causes", causes, reported.errors.total() - reported.errors.status);
  }

  std::string subject;
  std::string text;
};

void compare_intervals(differences& found, const metrics::run_result& reported) {
  metrics::interval all;
  for (const metrics::interval& span : reported.intervals.intervals()) all.merge(span);
  found.compare("the intervals' responses", all.responses, reported.requests.responses);
  found.compare("the intervals' errors", all.errors, reported.errors.total());
  found.compare("the intervals' latency", all.latency.unpack(), reported.latency);
}

std::string compare(const trial& what, const metrics::run_result& reported, bookkeeper& expected) {
  const engine::plan& plan = what.plan;
  differences found;
  found.compare(reported, expected.run);
  found.compare("connect errors", reported.errors.connect, expected.run.errors.connect);
  found.compare("due", reported.due, expected.run.due);
  found.compare("duration", reported.duration_s, expected.run.duration_s);
  found.compare("uncorrected latency", reported.uncorrected_latency, expected.run.uncorrected_latency);
  found.compare("first byte", reported.first_byte, expected.run.first_byte);
  found.compare("connect time", reported.connect_time, expected.run.connect_time);
  found.compare("long waits", reported.long_waits, expected.run.long_waits);
  found.compare("outage", reported.outage_s, expected.run.outage_s);
  if (what.servers.size() == 1)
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

  for (const auto* steps : {&reported.steps, &reported.targets}) {
    for (const metrics::step& step : *steps) {
      // A target is named "GET http://host/step/{{seq}}".
      std::string_view name = step.name;
      if (name.ends_with('}')) name = name.substr(0, name.rfind('/'));
      found.subject = fmt::format("{}: ", step.name);
      found.compare(step, expected.steps[std::string(name.substr(name.rfind('/')))]);
    }
  }
  return found.text;
}

}  // namespace

std::string judge(const trial& what, const trial_outcome& outcome) {
  if (!outcome.run.failure.empty()) return fmt::format("the run failed: {}\n", outcome.run.failure);
  bookkeeper expected(what);
  for (std::size_t thread = 0; thread < outcome.journals.size(); ++thread) {
    const journal& log = *outcome.journals[thread];
    if (log.sockets_left_open > 0)
      return fmt::format("thread {} left {} sockets open\n", thread, log.sockets_left_open);
    try {
      expected.add(replay(what, log, thread));
    } catch (const setup_error& problem) {
      return fmt::format("thread {}: {}\n", thread, problem.what());
    }
  }
  expected.finish();
  return compare(what, outcome.run.result, expected);
}

}  // namespace cowrk::sim
