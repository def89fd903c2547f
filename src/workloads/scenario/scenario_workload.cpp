#include "workloads/scenario/scenario_workload.hpp"

#include <cmath>

#include "client/public_suffixes.hpp"
#include "core/errors.hpp"
#include "engine/run.hpp"
#include "secrets/filter.hpp"
#include "system/files.hpp"
#include "workloads/scenario/scenario_users.hpp"
#include "workloads/targets/data_file.hpp"
#include "workloads/targets/listed_secrets.hpp"

namespace cowrk::scenarios {
namespace {

using namespace std::chrono_literals;

/// The cursors of the data file. Those of the set-up stay, since its rows may be used later.
struct shared_data {
  std::shared_ptr<const data_table> table;
  std::deque<detail::data_cursor> cursors;
};

/// Whose set-up has last written the variables that all scenarios of the process share.
std::atomic<std::uint64_t> last_set_up = 0;

std::uint64_t new_identity() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

class scenario_workload final : public engine::workload {
 public:
  scenario_workload(scenario_set set, scenario_options options, std::shared_ptr<shared_data> data, bool once)
      : set_(std::move(set)),
        options_(std::move(options)),
        data_(std::move(data)),
        once_(once),
        // A set-up reads from the first row on, and leaves them all to the users.
        rows_(once ? fmt::format("set-up {}", new_identity()) : file_identity(options_.data_file)),
        groups_{{set_.scenarios}} {}

 private:
  /// Gives each scenario that has a pace users of its own.
  void adapt(engine::plan& run) override {
    run.expected.accept_redirects();
    const auto has_pace = [](const scenario& each) { return each.own_pace.has_value(); };
    if (once_ || std::none_of(set_.scenarios.begin(), set_.scenarios.end(), has_pace)) return;
    if (run.streams > 1 || !run.user_stages.empty())
      fail("--streams and --users cannot be used with a scenario that has a pace of its own");
    std::erase_if(groups_.front().mix, has_pace);
    const bool has_others = !groups_.front().mix.empty();
    if (!has_others && run.paced())
      fail("the run's rate would apply to no scenario, since each has a pace of its own");
    std::uint64_t users = groups_.front().users = has_others ? run.connections : 0;
    run.has_own_closed_loops = has_others && !run.paced();
    for (const scenario& each : set_.scenarios) {
      if (!each.own_pace) continue;
      const pace own = *each.own_pace;
      if (!(own.rate >= 0 && own.rate <= 1e9))
        fail("scenario {} needs a rate from 0 to 1G", quote(each.name));
      run.has_own_rates = run.has_own_rates || own.rate > 0;
      run.has_own_closed_loops = run.has_own_closed_loops || own.rate == 0;
      users += groups_
                   .emplace_back(user_group{
                       {each}, users, own.users > 0 ? own.users : run.connections, false, own.rate})
                   .users;
    }
    if (users < run.shard.count)
      fail("the scenarios' {} users are too few for {} processes", users, run.shard.count);
    run.connections = users;
    run.has_own_loads = true;
  }

  std::vector<client::route> begin(const engine::plan& run) override {
    // In a sweep, another variant's set-up may have run since this one's.
    const bool is_new_server = std::exchange(server_starts_, run.server_starts) != run.server_starts;
    if (!set_.setups.empty() && (last_set_up.exchange(identity_) != identity_ || is_new_server))
      run_setups(run);
    if (data_->table && options_.random_order) rows_.shuffle(data_->table->size(), run);
    return workload::begin(run);
  }

  void run_setups(const engine::plan& run) {
    scenario_set setups;
    for (const scenario_function& setup : set_.setups) setups.scenarios.emplace_back("set-up", setup);
    scenario_options strict = options_;
    strict.continues_after_exception = false;
    scenario_workload work(std::move(setups), std::move(strict), data_, true);
    engine::plan lenient = run;
    lenient.expected = {};
    lenient.expected.accept_redirects();
    for (const metrics::check_tally& check : run_set_up(lenient, work).scenario_checks) {
      if (check.failed > 0)
        fail("set-up: the check {} failed; --debug shows the responses", quote(check.name));
    }
  }

  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return make_scenario_users(owner, groups_, options_,
                               data_->cursors.emplace_back(data_->table.get(), options_.encoding, rows_),
                               once_);
  }

  [[nodiscard]] std::uint64_t list_length() const override {
    return data_->table && !options_.random_order ? data_->table->size() : 0;
  }

  void teach_secrets() const override {
    if (data_->table) targets::teach_secrets(*data_->table);
    secrets::learn_from_arguments(options_.args);
  }

  [[nodiscard]] bool connects_ahead(const engine::plan& run) const override {
    return run.url.is_http() && !once_;
  }

  scenario_set set_;
  scenario_options options_;
  std::shared_ptr<shared_data> data_;
  bool once_;
  workloads::row_dealer rows_;
  std::vector<user_group> groups_;
  std::uint64_t identity_ = new_identity();
  std::uint64_t server_starts_ = 0;
};

}  // namespace

metrics::run_result run_set_up(const engine::plan& run, engine::workload& work) {
  engine::plan alone = run.for_one_user();
  alone.length = 24h;
  alone.log = nullptr;
  engine::run_observer quiet;
  engine::run_outcome outcome = engine::run(alone, work, quiet);
  for (const std::string& request : outcome.result.first_requests) secrets::learn_from(request);
  if (!outcome.failure.empty()) throw setup_error(secrets::mask_reply(outcome.failure));
  if (outcome.result.interrupted) fail("interrupted during the set-up");
  return std::move(outcome.result);
}

std::unique_ptr<engine::workload> make_scenario_workload(scenario_set set, scenario_options options) {
  for (const scenario& each : set.scenarios) {
    if (!each.body) fail("scenario {} has no function", quote(each.name));
    if (!(each.weight >= 0 && std::isfinite(each.weight)))
      fail("scenario {} needs a weight of zero or more", quote(each.name));
  }
  std::erase_if(set.scenarios, [](const scenario& each) { return each.weight == 0; });
  if (set.scenarios.empty()) fail("there is no scenario to run; register one with COWRK_SCENARIO(function)");
  if (!options.data_file.empty() && !set.may_take_rows)
    fail("--data: no scenario takes a row of {}; call next_row()", quote(options.data_file));
  client::load_public_suffixes();
  auto data = std::make_shared<shared_data>();
  if (!options.data_file.empty()) data->table = targets::load_data(options.data_file, options.encoding, {});
  const bool once = options.debug;
  return std::make_unique<scenario_workload>(std::move(set), std::move(options), std::move(data), once);
}

}  // namespace cowrk::scenarios
