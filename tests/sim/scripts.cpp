#include "sim/scripts.hpp"

#include <fmt/format.h>

#include "sim/witness.hpp"
#include "workloads/scenario/scenario_workload.hpp"

namespace cowrk::sim {
namespace {

/// Reads a stream to its end, and returns its status.
task<int> read_stream(user& u, const trial& what, step_id step, http::request request, std::uint64_t number) {
  task<http::event_stream> asking =
      what.has_tokens() ? u.llm(step, std::move(request)) : u.events(step, std::move(request));
  http::event_stream stream = co_await std::move(asking);
  while (true) {
    const result<http::message> event = co_await stream.next();
    if (event) continue;
    note_failure(number, event.error());
    co_return stream.head().status();
  }
}

task<> take_step(user& u, const trial& what, request_facts facts) {
  const script& own = what.scripts[facts.script];
  const std::uint64_t number = threads_network->log->requests.size() + 1;
  http::request request(facts.idempotent ? "GET" : "POST", fmt::format("{}/{}", facts.step, number));
  if (!facts.idempotent) request.body(*what.plan.body);
  if (own.most_redirects > 0) request.follow_redirects(own.most_redirects);
  const step_id step = u.step(facts.step);
  note_taken(number, 1, std::move(facts));
  int status = 0;
  if (what.has_streams()) {
    status = co_await read_stream(u, what, step, request, number);
  } else {
    const http::response reply = co_await u.send(step, request);
    if (reply.error()) note_failure(number, reply.error());
    status = reply.status();
  }
  if (!own.checks) co_return;
  const bool passed = u.check("fine", status == 200);
  threads_network->note(event_kind::checked, -1, number, passed ? 1 : 0);
}

task<> visit(user& u, const trial& what, std::size_t index) {
  const script& own = what.scripts[index];
  request_facts facts{.user = static_cast<std::int64_t>(u.id()), .script = index};
  std::vector<transaction> running;
  for (std::size_t step = 0; step < own.steps; ++step) {
    if ((step == 0 && own.has_whole) || (step == 1 && own.has_tail))
      running.push_back(u.transaction(facts.transactions.emplace_back(step == 0 ? "whole" : "tail")));
    facts.idempotent = what.one_post_in == 0 || u.random()() % what.one_post_in != 0;
    facts.step = fmt::format("/{}{}{}", facts.idempotent ? "get" : "post", index, step);
    facts.begins_iteration = step == 0;
    co_await take_step(u, what, facts);
  }
}

}  // namespace

std::unique_ptr<engine::workload> make_scripted_workload(const trial& what) {
  scenarios::scenario_set set;
  for (std::size_t i = 0; i < what.scripts.size(); ++i) {
    set.scenarios.emplace_back(
        fmt::format("visit{}", i), [&what, i](user& u) { return visit(u, what, i); }, what.scripts[i].weight);
  }
  return scenarios::make_scenario_workload(std::move(set), {});
}

}  // namespace cowrk::sim
