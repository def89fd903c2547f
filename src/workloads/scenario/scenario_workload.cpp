#include "workloads/scenario/scenario_workload.hpp"

#include <cmath>

#include "core/errors.hpp"
#include "engine/run.hpp"
#include "workloads/scenario/user_state.hpp"

namespace cowrk::scenarios {
namespace {

using namespace std::chrono_literals;

class scenario_users final : public engine::thread_load {
 public:
  /// With `once`, the user runs each scenario one time and the thread then stops.
  scenario_users(engine::worker& worker, const std::vector<scenario>& mix, const scenario_options& options,
                 const targets::data_table* data, bool once)
      : thread_{worker, options, {data}}, mix_(mix), progress_(mix.size()), once_(once) {
    for (const scenario& each : mix) total_weight_ += each.weight;
    worker.ledger().active_users = &iterating_;
  }

  task<> run_user(client::connection& connection, std::uint64_t id) override {
    engine::worker& worker = thread_.worker;
    detail::user_state state(thread_, connection, id);
    user actor(state);
    for (; once_ ? state.iteration < mix_.size() : worker.ledger().quota() > 0; ++state.iteration) {
      if (worker.pacer() != nullptr)
        state.ticket = co_await worker.pacer()->next(worker.loop(), worker.ledger());
      const std::size_t chosen = once_ ? state.iteration : choose();
      state.has_waited = false;
      state.running_calls = 0;
      state.trace("* ", mix_[chosen].name);
      if (state.counts_now()) ++worker.ledger().recorder(true).totals.iterations;
      ++progress_[chosen].begun;
      iterating_.enter(worker.loop().woke_at());
      try {
        co_await mix_[chosen].body(actor);
      } catch (const std::exception& problem) {
        fail("{}: {}", mix_[chosen].name, problem.what());
      }
      iterating_.leave(worker.loop().woke_at());
      if (state.running_calls < 2 || worker.has_time_and_quota()) ++progress_[chosen].returned;
      // One that fails at once would otherwise spin the thread.
      if (!state.has_waited) co_await worker.loop().sleep_for(worker.pacer() != nullptr ? 0ms : 10ms);
    }
    if (once_) worker.stop();
  }

  [[nodiscard]] bool paces_requests() const override { return false; }

  void complete(metrics::run_result& result) override {
    if (thread_.data.table != nullptr && thread_.data.rows_taken == 0 && !once_ && result.iterations > 0 &&
        thread_.worker.index() == 0)
      result.warnings.push_back(
          fmt::format("--data: no scenario took a row of {}; call next_row()", thread_.data.table->name()));
    for (std::size_t i = 0; i < mix_.size(); ++i) {
      if (result.requests.unsent <= 1 || progress_[i].begun == 0 || progress_[i].returned > 0) continue;
      result.warnings.push_back(
          fmt::format("scenario {} never returned, so the rate, which counts iterations, was not held; "
                      "return instead of looping",
                      mix_[i].name));
    }
  }

 private:
  struct progress {
    std::uint64_t begun = 0;
    std::uint64_t returned = 0;
  };

  /// Steps of the golden ratio keep to the weights after only a few draws, which chance would not.
  std::size_t choose() {
    const std::uint64_t position =
        (thread_.worker.part().offset * 0xc13fa9a902a6328fU) + (draws_++ * 0x9e3779b97f4a7c15U);
    double weight = static_cast<double>(position >> 11U) * 0x1p-53 * total_weight_;
    std::size_t index = 0;
    while (index + 1 < mix_.size() && weight >= mix_[index].weight) weight -= mix_[index++].weight;
    return index;
  }

  detail::thread_state thread_;
  const std::vector<scenario>& mix_;
  std::vector<progress> progress_;
  client::occupancy iterating_;
  double total_weight_ = 0;
  std::uint64_t draws_ = 0;
  bool once_;
};

class scenario_workload final : public engine::workload {
 public:
  scenario_workload(scenario_set set, scenario_options options,
                    std::shared_ptr<const targets::data_table> data, bool once)
      : set_(std::move(set)), options_(std::move(options)), data_(std::move(data)), once_(once) {}

 private:
  std::vector<client::route> begin(const engine::plan& run) override {
    if (!set_.setups.empty()) run_setups(run);
    return workload::begin(run);
  }

  /// A run of its own, whose result is dropped.
  void run_setups(const engine::plan& run) {
    scenario_set setups;
    for (scenario_function& setup : std::exchange(set_.setups, {}))
      setups.scenarios.emplace_back("set-up", std::move(setup));
    scenario_workload work(std::move(setups), options_, data_, true);
    engine::plan alone = run.for_one_user();
    alone.length = 24h;
    alone.expected = {};
    alone.log = nullptr;
    engine::run_observer quiet;
    const engine::run_outcome outcome = engine::run(alone, work, quiet);
    if (!outcome.failure.empty()) throw setup_error(outcome.failure);
    if (outcome.result.interrupted) fail("interrupted during the set-up");
    for (const metrics::check_tally& check : outcome.result.scenario_checks) {
      if (check.failed > 0)
        fail("set-up: the check {} failed; --debug shows the responses", quote(check.name));
    }
  }

  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return std::make_unique<scenario_users>(owner, set_.scenarios, options_, data_.get(), once_);
  }

  [[nodiscard]] bool connects_ahead(const engine::plan& run) const override {
    return run.url.is_http() && !once_;
  }

  scenario_set set_;
  scenario_options options_;
  std::shared_ptr<const targets::data_table> data_;
  bool once_;
};

}  // namespace

std::unique_ptr<engine::workload> make_scenario_workload(scenario_set set, scenario_options options) {
  for (const scenario& each : set.scenarios) {
    if (!each.body) fail("scenario {} has no function", quote(each.name));
    if (!(each.weight >= 0 && std::isfinite(each.weight)))
      fail("scenario {} needs a weight of zero or more", quote(each.name));
  }
  std::erase_if(set.scenarios, [](const scenario& each) { return each.weight == 0; });
  if (set.scenarios.empty()) fail("there is no scenario to run; register one with COWRK_SCENARIO(function)");
  std::shared_ptr<const targets::data_table> data;
  if (!options.data_file.empty()) data = targets::load_data(options.data_file, {});
  const bool once = options.debug;
  return std::make_unique<scenario_workload>(std::move(set), std::move(options), std::move(data), once);
}

}  // namespace cowrk::scenarios
