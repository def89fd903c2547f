// A user's spawned tasks, and what becomes of an exception that leaves one of those or the scenario.

#include "loop/spawned_task.hpp"
#include "workloads/scenario/user_state.hpp"

namespace cowrk {
namespace {

/// The step and the last response.
std::string circumstances_of(const detail::user_state& state) {
  const detail::last_exchange& last = state.last;
  std::vector<std::string> parts;
  if (last.step != metrics::no_step)
    parts.push_back(fmt::format("in step {}", state.thread.worker.ledger().counted().name_of(last.step)));
  if (last.status != 0) parts.push_back(fmt::format("after status {}", last.status));
  if (last.status != 0 && !last.body_start.empty())
    parts.back() += " with the body " + quote(last.body_start);
  if (last.failure) parts.push_back(fmt::format("after {}", last.failure.cause()));
  return parts.empty() ? "" : fmt::format(" ({})", join(parts, ", "));
}

void on_task_exception(detail::user_state& state, const std::exception_ptr& thrown) {
  try {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& problem) {
      state.on_exception(problem.what());
    }
  } catch (...) {
    state.thread.worker.abort(std::current_exception());
  }
}

task<> run_with_origin(detail::user_state& state, detail::spawn_origin origin, task<> work) {
  io::cancellation& own = *io::running_task;
  own.label = &origin;
  try {
    co_await work;
  } catch (const std::exception&) {
    // Only now does it show whether the count is to blame. If so, the task ends as if cancelled.
    if (!state.may_be_misled()) throw;
    state.thread.worker.loop().cancel(own);
    throw io::task_cancelled{};
  }
}

}  // namespace

void detail::user_state::on_exception(std::string_view what) {
  if (!thread.options.continues_after_exception)
    fail("{}: {}{}", scenario_name, what, circumstances_of(*this));
  constexpr std::string_view cause = "exception";
  client::context& own = thread.worker.context();
  metrics::recorder& figures = lingers ? own.ledger.counted() : own.ledger.recorder(counts_now());
  const time_point now = own.loop.now();
  figures.count_other_error(last.step, &metrics::error_counts::exception, error("exception"), 1);
  figures.count(last.step, [](metrics::tally& each) { ++each.errors.stray; });
  trace("! ", what);
  if (!figures.failures.wants(last.step, cause, true, now)) return;
  figures.failures.add(
      last.step, cause,
      {.step = std::string(own.ledger.counted().name_of(last.step)),
       .reason = fmt::format("{}: {}", scenario_name, what.substr(0, metrics::failure_sample::body_size)),
       .at_s = to_seconds(own.since_start(now)),
       .status = static_cast<unsigned>(last.status),
       .body = last.status != 0 ? last.body_start : ""},
      now);
}

std::shared_ptr<detail::task_claim> user::start_task(task<> work) {
  state_.has_spawned = true;
  const detail::spawn_origin* const outer = detail::running_origin();
  detail::spawn_origin origin{outer != nullptr ? outer->iteration : state_.iteration,
                              state_.transactions.serials()};
  return detail::spawn_task(
      state_.thread.worker.loop(), run_with_origin(state_, std::move(origin), std::move(work)),
      [&state = state_](const std::exception_ptr& thrown) { on_task_exception(state, thrown); },
      &state_.thread.unjoined);
}

}  // namespace cowrk
