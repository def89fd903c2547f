#include "workloads/scenario/scenario_users.hpp"

#include "loop/lookup.hpp"
#include "loop/spawned_task.hpp"
#include "workloads/scenario/crash_report.hpp"

namespace cowrk::scenarios {
namespace {

using namespace std::chrono_literals;

/// How long the end of a run waits for users that pause, or keep the thread busy, before their last checks.
constexpr duration longest_wait_for_checks = 2s;

class scenario_users final : public engine::thread_load {
 public:
  scenario_users(engine::worker& worker, const std::vector<user_group>& groups,
                 const scenario_options& options, detail::data_cursor& data, bool once)
      : thread_{worker, options, data}, once_(once) {
    worker.ledger().active_users = &iterating_;
    for (const user_group& group : groups) {
      crew& added = crews_.emplace_back(crew{group, pacer_for(group), std::vector<tally>(group.mix.size())});
      for (const scenario& each : group.mix) added.total_weight += each.weight;
    }
  }

  void on_thread_start() override {
    watch_thread_for_crashes();
    // A step timer may then be timing that other server.
    detail::on_look_up = [&worker = thread_.worker](const net::host_port& server) {
      const std::optional<net::host_port>& tested = worker.plan().network.tested;
      if (tested && server != *tested) worker.context().has_dialled_elsewhere = true;
    };
  }

  task<> run_user(client::connection& connection, std::uint64_t id) override {
    engine::worker& worker = thread_.worker;
    crew& own = *std::find_if(crews_.rbegin(), crews_.rend(),
                              [&](const crew& each) { return each.group.first_user <= id; });
    const std::vector<scenario>& mix = own.group.mix;
    detail::user_state state(thread_, connection, id);
    user actor(state);
    for (; once_ ? state.iteration < mix.size() : worker.ledger().quota() > 0; ++state.iteration) {
      if (!worker.plan().user_stages.empty()) co_await worker.wait_until_active(id);
      if (own.arrivals != nullptr) state.ticket = co_await own.arrivals->next(worker.loop(), worker.ledger());
      const std::size_t chosen = once_ ? state.iteration : choose(own);
      const bool is_counted = state.counts_now();
      begin_iteration(state, mix[chosen], is_counted);
      ++own.progress[chosen].begun;
      state.openings = &own.progress[chosen].first_requests;
      try {
        co_await mix[chosen].body(actor);
      } catch (const std::exception& problem) {
        if (!state.may_be_misled()) state.on_exception(problem.what());
      }
      iterating_.leave(worker.loop().woke_at());
      if (state.running_calls < 2 || worker.has_time_and_quota()) ++own.progress[chosen].returned;
      if (is_counted && worker.has_time_and_quota())
        ++worker.ledger().recorder(true).totals.finished_iterations;
      // One that fails at once would otherwise spin the thread.
      if (!state.has_waited) co_await worker.loop().sleep_for(own.arrivals != nullptr ? 0ms : 10ms);
    }
    if (!state.feeds.empty()) co_await state.end_streams();
    if (once_) worker.stop();
    // Its tasks refer to it.
    if (state.has_spawned) co_await worker.park();
  }

  task<> deliver_last_responses() override {
    io::executor& loop = thread_.worker.loop();
    return loop.await_idle(loop.now() + longest_wait_for_checks);
  }

  void on_last_count() override { detail::report_exceptions(thread_.unjoined); }

  task<> await_last_checks() override {
    if (!thread_.options.makes_checks) co_return;
    io::executor& loop = thread_.worker.loop();
    detail::last_pauses& pauses = thread_.pauses;
    pauses.limit = loop.now() + longest_wait_for_checks;
    pauses.run_ended.notify_all();
    for (time_point waited_for = never; waited_for != pauses.latest_end;) {
      waited_for = pauses.latest_end;
      co_await loop.sleep_until(waited_for);
      co_await loop.await_idle(pauses.limit + 1ms);
    }
  }

  [[nodiscard]] bool paces_requests() const override { return false; }

  metrics::arrival_owners draw_unsent(const engine::pacer& arrivals) override {
    const auto own = std::find_if(crews_.begin(), crews_.end(),
                                  [&](const crew& each) { return each.arrivals == &arrivals; });
    if (own == crews_.end() || own->progress.empty()) return {};
    return own->progress[choose(*own)].first_requests.draw();
  }

  void complete(metrics::run_result& result) override {
    const data_table* data = thread_.data.table;
    if (data != nullptr && !thread_.data.has_taken_row && !once_ && result.iterations > 0 &&
        thread_.worker.index() == 0)
      result.warnings.push_back(
          fmt::format("--data: no scenario took a row of {}; call next_row()", data->name()));
    for (const crew& each : crews_) {
      for (std::size_t i = 0; i < each.progress.size() && each.arrivals != nullptr; ++i) {
        if (result.requests.unsent <= 1 || each.progress[i].begun == 0 || each.progress[i].returned > 0)
          continue;
        result.warnings.push_back(
            fmt::format("scenario {} never returned, so the rate, which counts iterations, was not held; "
                        "return instead of looping",
                        each.group.mix[i].name));
      }
      if (each.group.rate > 0 && each.arrivals != nullptr && each.arrivals->has_fallen_behind()) {
        result.warnings.push_back(fmt::format("scenario {} fell behind its rate; give its pace more users",
                                              each.group.mix.front().name));
      }
    }
  }

 private:
  struct tally {
    std::uint64_t begun = 0;
    std::uint64_t returned = 0;
    openings first_requests;
  };

  /// This thread's part of a group.
  struct crew {
    const user_group& group;
    engine::pacer* arrivals;
    std::vector<tally> progress;
    double total_weight = 0;
    std::uint64_t draws = 0;
  };

  /// A thread gets the arrivals whose numbers are those of its users within the group.
  [[nodiscard]] engine::pacer* pacer_for(const user_group& group) const {
    engine::worker& worker = thread_.worker;
    if (group.has_runs_pace) return worker.pacer();
    const std::uint64_t before = worker.part().share_of(group.first_user);
    const std::uint64_t members = worker.part().share_of(group.first_user + group.users) - before;
    if (group.rate == 0 || members == 0) return nullptr;
    return &worker.add_pacer(group.rate, {worker.part().at(before) - group.first_user, worker.part().stride,
                                          members, group.users});
  }

  /// Steps of the golden ratio keep to the weights after only a few draws, which chance would not.
  std::size_t choose(crew& own) const {
    const std::vector<scenario>& mix = own.group.mix;
    const std::uint64_t position =
        (thread_.worker.part().offset * 0xc13fa9a902a6328fU) + (own.draws++ * 0x9e3779b97f4a7c15U);
    double weight = static_cast<double>(position >> 11U) * 0x1p-53 * own.total_weight;
    std::size_t index = 0;
    while (index + 1 < mix.size() && weight >= mix[index].weight) weight -= mix[index++].weight;
    return index;
  }

  void begin_iteration(detail::user_state& state, const scenario& chosen, bool is_counted) {
    state.scenario_name = chosen.name;
    state.has_waited = false;
    state.departed.due = never;
    state.has_answer = false;
    state.running_calls = 0;
    state.last.step = metrics::no_step;
    state.last.status = 0;
    state.last.failure = {};
    state.trace("* ", chosen.name);
    if (is_counted) ++thread_.worker.ledger().recorder(true).totals.iterations;
    iterating_.enter(thread_.worker.loop().woke_at());
  }

  detail::thread_state thread_;
  std::deque<crew> crews_;
  client::occupancy iterating_;
  bool once_;
};

}  // namespace

std::unique_ptr<engine::thread_load> make_scenario_users(engine::worker& worker,
                                                         const std::vector<user_group>& groups,
                                                         const scenario_options& options,
                                                         detail::data_cursor& data, bool once) {
  return std::make_unique<scenario_users>(worker, groups, options, data, once);
}

}  // namespace cowrk::scenarios
