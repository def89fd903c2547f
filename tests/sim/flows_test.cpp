// Flows, in worlds whose right answer is plain.

#include "cli/test_file.hpp"
#include "engine/run.hpp"
#include "sim/user_world.hpp"
#include "support/catch.hpp"
#include "support/client_rig.hpp"
#include "workloads/flow/flow_workload.hpp"

namespace cowrk::flows_test {

using namespace std::chrono_literals;
using user_world::check_that;

struct answer {
  std::string body = "{}";
  unsigned status = 200;
  duration delay = 10ms;
};

/// Gives the answer to a target.
using server = std::function<answer(std::string_view)>;

engine::plan one_user(duration length) {
  engine::plan plan;
  plan.url = net::parse_url("http://127.0.0.1:8000");
  plan.connections = plan.threads = 1;
  plan.length = length;
  return plan;
}

void serve(test::conversation& with, const server& answer_to) {
  std::string_view request = with.arrived().substr(with.handled);
  with.handled += request.size();
  take_until(request, ' ');
  const answer said = answer_to(take_until(request, ' '));
  with.client.net.after(said.delay, [&client = with.client, said] {
    client.write(fmt::format("HTTP/1.1 {} Status\r\nContent-Length: {}\r\n\r\n{}", said.status,
                             said.body.size(), said.body));
  });
}

metrics::run_result run(engine::plan plan, const std::string& text, const server& answer_to) {
  const bool like_io_uring = GENERATE(false, true);
  plan.executor.factory = [&](const io::executor_options& options) {
    auto loop =
        std::make_unique<sim::executor>(options, 1, sim::network_conditions{.delay = {}}, like_io_uring);
    auto host = std::make_unique<test::scripted_host>();
    host->script = [&](test::conversation& with) { serve(with, answer_to); };
    loop->net.hosts.push_back(std::move(host));
    return loop;
  };
  const auto work = flows::make_flow_workload(
      plan, {.file = cli::test_file(source_of(text), "flow.toml").flows, .text = {placeholders::all}});
  work->adapt(plan);
  engine::run_observer quiet;
  engine::run_outcome outcome = engine::run(plan, *work, quiet);
  CHECK(outcome.failure.empty());
  return std::move(outcome.result);
}

std::string with_login(std::string_view once) {
  return fmt::format(R"([[step]]
    name = "login"
    once = "{}"
    renew-on = 401
    url = "/login"
    capture.token = {{ regex = ".+" }}
    [[step]]
    name = "read"
    url = "/{{{{token}}}}"
    think = "1h")",
                     once);
}

/// Its first token is refused. A login takes 100 ms.
server expiring(int& logins, unsigned second_login = 200) {
  return [&logins, second_login](std::string_view target) -> answer {
    if (target != "/login") return {.status = target == "/1" ? 401U : 200U};
    ++logins;
    return {std::to_string(logins), logins == 1 ? 200 : second_login, 100ms};
  };
}

TEST_CASE("a renewal has no outcome and no latency, and its repeat keeps its clock") {
  int logins = 0;
  const metrics::run_result result = run(one_user(1s), with_login("user"), expiring(logins));
  check_that(result,
             "renewals=1,good=3,errors=0,401=0,read.rps=1,read.good=1,read.min=120ms,read.max=120ms,login."
             "max=100ms");
  CHECK(result.status == metrics::status_counts{{200, 3}, {401, 1}});
}

TEST_CASE("users who share a login wait for one renewal, and the wait is in their latency") {
  engine::plan plan = one_user(1s);
  plan.connections = 50;
  int logins = 0;
  check_that(run(plan, with_login("run"), expiring(logins)),
             "renewals=50,errors=0,login.good=1,read.good=50,read.min=120ms,read.max=120ms");
  CHECK(logins == 2);
}

TEST_CASE("when a shared renewal fails, each user who waited for it has an error") {
  engine::plan plan = one_user(1s);
  plan.connections = 50;
  int logins = 0;
  check_that(run(plan, with_login("run"), expiring(logins, 503)),
             "errors=50,login.wrong=1,read.wrong=49,good=0");
  CHECK(logins == 2);
}

constexpr const char* polling = R"([[step]]
  name = "job"
  url = "/job"
  until = { json = "/state=done", every = "200ms", limit = "1s" }
  think = "1h")";

TEST_CASE("a wait pauses between its polls, and is one transaction") {
  int polls = 0;
  const metrics::run_result result = run(one_user(5s), polling, [&](std::string_view /*target*/) {
    return answer{++polls == 3 ? R"({"state":"done"})" : "{}"};
  });
  check_that(result, "job.good=3,job.max=10ms,job.wait.min=430ms,job.wait.max=430ms,checks=100%");
}

TEST_CASE("the last poll goes at the limit, and is wrong if it is unmet") {
  const metrics::run_result result =
      run(one_user(5s), polling, [](std::string_view /*target*/) { return answer{}; });
  check_that(result, "job.good=5,job.wrong=1,job.wait.max=1010ms,job.wait.errors=1,checks=0%");
  CHECK(result.errors.causes == metrics::cause_counts{{"until_limit", 1}});
}

TEST_CASE("a wait that a failure ends is no quick one") {
  const metrics::run_result result =
      run(one_user(5s), polling, [](std::string_view /*target*/) { return answer{.status = 500}; });
  CHECK(result.transactions.at(0).latency.count() == 0);
  check_that(result, "job.wait.errors=100%,checks=0%");
}

TEST_CASE("a pause follows its step, also a failed one, and is in no latency") {
  const unsigned status = GENERATE(200U, 500U);
  const metrics::run_result result =
      run(one_user(995ms), "[[step]]\nurl = '/'\nthink = '90ms'",
          [&](std::string_view /*target*/) { return answer{.status = status}; });
  CHECK(result.requests.responses == 10);
  check_that(result, "max=10ms");
}

TEST_CASE("a rate counts iterations, whose first request is timed from when it was due") {
  engine::plan plan = one_user(1s);
  plan.rate = 100;
  const metrics::run_result result =
      run(plan, "[[step]]\nname = 'a'\nurl = '/'\n[[step]]\nname = 'b'\nurl = '/'",
          [](std::string_view /*target*/) { return answer{}; });
  CHECK(result.due == 100);
  check_that(result, "a.good=50,a.max>=500ms,a.unsent>=49,b.max=10ms");
}

}  // namespace cowrk::flows_test
