#include "support/catch.hpp"
#include "support/client_rig.hpp"

namespace cowrk::request_tracker_test {

using namespace std::chrono_literals;
using client::error_kind;
using test::causes;
using test::counts;
using test::counts_of;

struct tracked_batch : test::client_rig {
  explicit tracked_batch(std::size_t size, bool paced = false) : client_rig(paced) {
    for (std::size_t i = 0; i < size; ++i) add("GET");
  }

  time_point start = loop.now();
};

TEST_CASE("a response is timed from its send, or from its due time") {
  tracked_batch rig(1, true);
  client::request_tracker tracker(rig.context);
  tracker.open({.due = rig.start}, rig.batch, 1);
  tracker.launch(nullptr, 0, 1, rig.start + 3ms);
  tracker.respond(0, 404, rig.start + 4ms, rig.start + 10ms);
  tracker.close();
  const metrics::run_result result = rig.figures();
  CHECK(counts_of(result) == counts{1, 1, 0, 0, 0, 0});
  CHECK(result.errors.status == 1);
  CHECK(result.latency.max() == 10'000);
  CHECK(result.uncorrected_latency.max() == 7000);
  CHECK(result.first_byte.max() == 1000);
}

TEST_CASE("a timeout counts once, and the late response keeps its latency") {
  tracked_batch rig(1);
  client::request_tracker tracker(rig.context);
  tracker.open({}, rig.batch, 1);
  tracker.launch(nullptr, 0, 1, rig.start);
  CHECK(tracker.deadline() == rig.start + 2s);
  CHECK_FALSE(tracker.expire(rig.start + 2s));
  CHECK(tracker.deadline() == never);
  tracker.respond(0, 200, never, rig.start + 5s);
  const metrics::run_result result = rig.figures();
  CHECK(result.errors.causes == causes{{"timeout", 1}});
  CHECK(result.latency.max() == 5'000'000);
}

TEST_CASE("an answer after the timeout is late, also if the deadline has not been noticed yet") {
  using enum metrics::outcome;
  const auto [took, status, expected] =
      GENERATE(std::tuple<duration, unsigned, metrics::outcome>{1999ms, 200, good},
               std::tuple<duration, unsigned, metrics::outcome>{2s, 200, late},
               std::tuple<duration, unsigned, metrics::outcome>{2s, 500, wrong});
  tracked_batch rig(1);
  client::request_tracker tracker(rig.context);
  tracker.open({}, rig.batch, 1);
  tracker.launch(nullptr, 0, 1, rig.start);
  tracker.respond(0, status, never, rig.start + took);
  const metrics::run_result result = rig.figures();
  CHECK(result.outcomes[expected] == 1);
  CHECK(result.errors.timeout == (expected == good ? 0 : 1));
}

TEST_CASE("a request that was sent late gets the whole timeout before it is aborted") {
  tracked_batch rig(1, true);
  rig.options.abort_on_timeout = true;
  client::request_tracker tracker(rig.context);
  tracker.open({.due = rig.start}, rig.batch, 1);
  tracker.launch(nullptr, 0, 1, rig.start + 1s);
  CHECK_FALSE(tracker.expire(rig.start + 2s));
  CHECK(tracker.deadline() == rig.start + 3s);
  CHECK(tracker.expire(rig.start + 3s));
  tracker.fail(0, error_kind::timeout, errors::timeout, rig.start + 3s);
  const metrics::run_result result = rig.figures();
  CHECK(counts_of(result) == counts{1, 0, 1, 0, 0, 0});
  CHECK(result.errors.total() == 1);
  CHECK(result.latency.max() == 3'000'000);
}

TEST_CASE("a request that is sent again counts once, and keeps its first clock") {
  tracked_batch rig(2);
  client::request_tracker tracker(rig.context);
  tracker.open({}, rig.batch, 2);
  tracker.launch(nullptr, 0, 2, rig.start);
  tracker.requeue(0);
  tracker.requeue(1);
  tracker.launch(nullptr, 0, 1, rig.start + 500ms);
  tracker.respond(0, 200, never, rig.start + 600ms);
  rig.ledger.close(rig.start + 601ms);
  const metrics::run_result result = rig.figures();
  CHECK(counts_of(result) == counts{2, 1, 0, 1, 0, 1});
  CHECK(result.latency.min() == 600'000);
}

TEST_CASE("a batch that is given up is unsent, and nothing is counted once the books are closed") {
  tracked_batch rig(3);
  client::request_tracker tracker(rig.context);
  tracker.open({}, rig.batch, 3);
  tracker.give_up(errors::connection_refused);
  CHECK(tracker.failure() == errors::connection_refused);
  tracker.close();
  tracker.open({}, rig.batch, 1);
  tracker.launch(nullptr, 0, 1, rig.start);
  rig.ledger.close(rig.start + 1s);
  tracker.respond(0, 200, never, rig.start + 3s);
  const metrics::run_result result = rig.figures();
  CHECK(counts_of(result) == counts{1, 0, 0, 1, 3, 0});
  CHECK(result.errors.total() == 0);
}

TEST_CASE("a timeout that was counted in the backlog reaches the request's step, and the run only once") {
  tracked_batch rig(1, true);
  rig.batch.requests[0].step = 0;
  client::request_tracker tracker(rig.context);
  tracker.open({.due = rig.start, .already_timed_out = 1}, rig.batch, 1);
  tracker.launch(nullptr, 0, 1, rig.start + 3s);
  tracker.respond(0, 200, never, rig.start + 4s);
  const metrics::run_result result = rig.figures();
  CHECK(result.errors.timeout == 0);
  CHECK(result.steps.at(0).errors.timeout == 1);
}

TEST_CASE("the warm-up's requests count only if they are adopted, and then from the warm-up's end") {
  tracked_batch rig(2);
  rig.ledger.count_from(rig.start + 10s);
  client::request_tracker tracker(rig.context);
  tracker.open({.counted = false}, rig.batch, 2);
  tracker.launch(nullptr, 0, 2, rig.start);
  tracker.respond(0, 500, never, rig.start + 11s);
  rig.ledger.adopt_open_warmup(rig.start + 12s);
  tracker.respond(1, 200, never, rig.start + 13s);
  const metrics::run_result result = rig.figures();
  CHECK(counts_of(result) == counts{1, 1, 0, 0, 0, 0});
  CHECK(result.errors.total() == 1);
  CHECK(result.latency.max() == 3'000'000);
}

}  // namespace cowrk::request_tracker_test
