#include "sim/books.hpp"

#include "core/errors.hpp"
#include "sim/backlog_oracle.hpp"
#include "sim/flow_oracle.hpp"
#include "sim/outage_oracle.hpp"
#include "sim/stream_oracle.hpp"

namespace cowrk::sim {
namespace {

using metrics::outcome;
using metrics::tally;

void add_sends(tally& to, const std::vector<time_point>& sends, time_point joined) {
  ++to.requests.sent;
  to.requests.resent += static_cast<std::uint64_t>(
      std::count_if(sends.begin() + 1, sends.end(), [&](time_point at) { return at >= joined; }));
}

void add_response(tally& to, unsigned status) {
  ++to.requests.responses;
  if (status != 0) ++to.status[static_cast<int>(status)];
}

class bookkeeper {
 public:
  bookkeeper(const trial& what, books& into) : trial_(what), plan_(what.plan), books_(into), run_(into.run) {}

  void add(const history& past, const std::vector<request_facts>& backlog) {
    const std::vector<arrival_view> views = views_of(trial_, past);
    if (trial_.by_flow) check_flow(views);
    for (const arrival_view& view : views) {
      if (trial_.has_streams()) add_stream(trial_, past, view, books_);
      if (view.is_counted()) add_arrival(view);
    }
    for (const duration waited : past.idle_iterations) {
      ++run_.due;
      add_start(waited, waited);
    }
    check_division(trial_, past, backlog);
    for (std::size_t i = 0; i < backlog.size(); ++i)
      add_backlog(backlog[i], past.end_of_load - past.backlog[i]);
    threads_.push_back(attempts_of(trial_, past, views));
    for (const auto& [step, silence] : silent_steps(trial_, past, views))
      books_.steps[step].silent_s = std::max(books_.steps[step].silent_s, to_seconds(silence));

    const auto is_counted = [&](time_point at) {
      return plan_.warmup == duration::zero() || at >= past.counting_from;
    };
    for (const incident& each : past.connects) {
      if (is_counted(each.from)) run_.connect_time.record(to_microseconds(each.at - each.from));
    }
    for (const incident& each : past.failed_connects) run_.errors.connect += is_counted(each.at) ? 1 : 0;
    for (const incident& each : past.loose_read_errors) run_.errors.stray += is_counted(each.at) ? 1 : 0;
    books_.checks.passed += past.checks.passed;
    books_.checks.failed += past.checks.failed;
    run_.bytes_read += past.bytes_read;
    run_.bytes_written += past.bytes_written;
    run_.duration_s = std::max(run_.duration_s, to_seconds(past.end - past.counting_from));
  }

  /// What was still waiting is judged against the answers of all threads.
  void finish() {
    run_.errors.read += run_.errors.stray;
    const std::uint64_t p99 =
        answered_.count() > 0
            ? metrics::histogram::highest_in(metrics::histogram::index_of(answered_.percentile(99)))
            : 0;
    const std::uint64_t usual_us = p99 + 1000;
    if (answered_.count() > 0) run_.long_waits = books_.enter_long_waits(&tally::latency, usual_us);
    const std::uint64_t service_us =
        run_.uncorrected_latency.count() > 0 ? run_.uncorrected_latency.percentile(99) + 1000 : usual_us;
    const usual_silences usual{2 * std::chrono::microseconds(service_us),
                               2 * std::chrono::microseconds(usual_us), plan_.timeout,
                               usual_quiet(run_, threads_)};
    run_.outage_s = to_seconds(outage_of(threads_, usual));
    finish_streams(books_);
  }

 private:
  void add_outcome(const request_facts& owners, outcome which, unsigned status) {
    for (tally* to : books_.tallies_of(owners)) {
      ++to->outcomes[which];
      if (status != 0)
        ++(which == outcome::good ? to->good_status : to->bad_status)[static_cast<int>(status)];
    }
    for (const std::string& name : owners.transactions) ++books_.transactions[name].outcomes[which];
  }

  void add_backlog(const request_facts& owners, duration waited) {
    const bool timed_out = waited >= plan_.timeout;
    ++run_.due;
    add_outcome(owners, timed_out ? outcome::overdue : outcome::undecided, 0);
    for (tally* to : books_.tallies_of(owners)) {
      ++to->requests.unsent;
      to->errors.timeout += timed_out ? 1 : 0;
      books_.add_wait(*to, &tally::latency, waited, timed_out);
      // Nothing tells whether a scenario that has never begun would have asked for a stream.
      if (owners.step.empty()) continue;
      if (trial_.has_streams()) books_.add_wait(*to, &tally::first_event, waited, timed_out);
      if (trial_.has_tokens()) books_.add_wait(*to, &tally::ttft, waited, timed_out);
    }
  }

  void add_pacing(const arrival_view& view) {
    const request_history& request = view.request;
    ++run_.due;
    if (request.starts_batch)
      add_start(request.taken_at - request.due, std::min(request.first_sent, view.end) - request.due);
  }

  void add_start(duration until_taken, duration until_sent) {
    if (trial_.origins() == 1) run_.connection_wait.record(to_microseconds(until_taken));
    books_.most_connection_wait_us += static_cast<double>(to_microseconds(until_sent));
    run_.lag.record(0);
  }

  void add_renewal(const arrival_view& view) {
    for (tally* to : books_.tallies_of(view.request)) {
      add_requests(*to, view);
      ++to->requests.renewals;
    }
  }

  void add_arrival(const arrival_view& view) {
    const request_history& request = view.request;
    if (!request.in_warmup && request.due != never) add_pacing(view);
    if (view.is_renewal) add_renewal(view);
    if (!view.outcome) return;
    add_outcome(request, *view.outcome, view.last_status);
    const duration waited = view.end - view.start();
    const bool has_latency =
        view.is_answered() ? !plan_.batch_latency || request.ends_batch : view.timed_out && !view.is_alive;
    for (tally* to : books_.tallies_of(request)) {
      add_requests(*to, view);
      add_errors(*to, view);
      if (has_latency || (view.is_open() && !view.is_alive))
        books_.add_wait(*to, &tally::latency, waited, has_latency);
    }
    if (has_latency && view.is_answered()) answered_.record(to_microseconds(waited));
    if (has_latency && plan_.paced() && view.first_sent != never)
      run_.uncorrected_latency.record(to_microseconds(view.end - view.first_sent));
    if (view.is_answered()) run_.first_byte.record(to_microseconds(request.first_byte_at - view.first_sent));
  }

  static void add_requests(tally& to, const arrival_view& view) {
    const request_history& request = view.request;
    for (const followed_hop& hop : request.earlier_hops) {
      if (hop.ended_at < view.joined) continue;
      add_sends(to, hop.sends, view.joined);
      add_response(to, hop.status);
      ++to.requests.redirected;
    }
    if (request.sends.empty()) {
      ++to.requests.unsent;
      to.requests.unreached += !view.is_open() && !view.timed_out ? 1 : 0;
      return;
    }
    add_sends(to, request.sends, view.joined);
    if (view.is_answered()) {
      add_response(to, request.status);
      to.requests.late += view.outcome == outcome::late ? 1 : 0;
    } else {
      ++(view.is_open() ? to.requests.unfinished : to.requests.failed);
    }
  }

  void add_errors(tally& to, const arrival_view& view) const {
    const request_history& request = view.request;
    to.errors.timeout += view.timed_out ? 1 : 0;
    to.errors.read += request.outcome == fate::read_error || request.is_dead_end ? 1 : 0;
    to.errors.write += request.outcome == fate::write_error ? 1 : 0;
    if (!view.is_answered() || !view.is_wrong || request.is_dead_end) return;
    ++(request.status >= 400 && !is_right_status(trial_, request.status) ? to.errors.status
                                                                         : to.errors.expectation);
  }

  const trial& trial_;
  const engine::plan& plan_;
  books& books_;
  metrics::run_result& run_;
  metrics::histogram answered_;
  std::vector<thread_attempts> threads_;
};

}  // namespace

std::unique_ptr<books> keep_books(const trial& what, const trial_outcome& outcome) {
  auto kept = std::make_unique<books>();
  bookkeeper keeper(what, *kept);
  for (std::size_t thread = 0; thread < outcome.journals.size(); ++thread) {
    const journal& log = *outcome.journals[thread];
    if (log.sockets_left_open > 0) fail("thread {} left {} sockets open", thread, log.sockets_left_open);
    try {
      keeper.add(kept->histories.emplace_back(replay(what, log, thread)), log.backlog);
    } catch (const setup_error& problem) {
      fail("thread {}: {}", thread, problem.what());
    }
  }
  keeper.finish();
  return kept;
}

}  // namespace cowrk::sim
