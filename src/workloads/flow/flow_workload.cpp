#include "workloads/flow/flow_workload.hpp"

#include "client/public_suffixes.hpp"
#include "secrets/filter.hpp"
#include "system/files.hpp"
#include "workloads/flow/flow_user.hpp"
#include "workloads/scenario/scenario_users.hpp"

namespace cowrk::flows {
namespace {

bool is_for_all(const step& each) { return each.once() == scope::run; }

/// The flows, and what outlasts one run of them.
struct flow_set {
  flow_set(const engine::plan& plan, flow_options given, std::unique_ptr<observer> own_watcher)
      : flows(plan, std::move(given)),
        watcher(std::move(own_watcher)),
        shard(plan.shard),
        options{.random_order = flows.options.random_order,
                .debug = flows.options.debug,
                .continues_after_exception = flows.options.continues_after_exception,
                .makes_checks = false} {}

  const program flows;
  std::unique_ptr<observer> watcher;
  metrics::shard_id shard;
  scenarios::scenario_options options;
  workloads::row_dealer rows{file_identity(flows.options.data_file)};
  /// Goes on from run to run only for a model, whose server would otherwise answer from its cache.
  workloads::running_count model_requests{"requests"};
  bool asks_model = std::ranges::any_of(flows.steps, [](const step& each) {
    return each.request.format.are == client::reply_kind::model_events;
  });
  shared_logins shared;
  /// How many values of {{seq}} are kept for the set-ups of all shards.
  std::uint64_t reserved_numbers =
      shard.count * static_cast<std::uint64_t>(std::ranges::count_if(flows.steps, is_for_all));
};

/// One thread's part of a run.
struct crew {
  crew(flow_set& set, std::uint64_t first_number, engine::partition part)
      : thread{set.flows, set.shared, set.watcher.get(), first_number, part},
        data(set.flows.data.get(), set.flows.options.text.encoding, set.rows) {
    // The flows have been checked to use it.
    data.has_taken_row = true;
  }

  flow_thread thread;
  detail::data_cursor data;
  std::vector<scenarios::user_group> groups{1};
};

/// Runs the steps that are for all users.
class set_up_workload final : public engine::workload {
 public:
  explicit set_up_workload(flow_set& set)
      : crew_(set, 1, engine::partition_of(set.shard)), options_(set.options) {
    options_.continues_after_exception = false;
    crew_.groups.front().mix.emplace_back(
        "set-up", [this](user& actor) { return flow_user::of(actor, crew_.thread).set_up(failure); });
  }

  failed_step failure;

 private:
  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return make_scenario_users(owner, crew_.groups, options_, crew_.data, true);
  }
  [[nodiscard]] bool connects_ahead(const engine::plan& /*run*/) const override { return false; }

  crew crew_;
  scenarios::scenario_options options_;
};

class flow_workload final : public engine::workload {
 public:
  flow_workload(const engine::plan& plan, flow_options options, std::unique_ptr<observer> watcher)
      : set_(plan, std::move(options), std::move(watcher)) {}

 private:
  void adapt(engine::plan& run) override {
    // Each step's request says so itself.
    run.follows_redirects = false;
    const data_table* own_rows = flows_.user_data.get();
    if (own_rows != nullptr && own_rows->size() < run.connections * run.streams) {
      fail(
          "--user-data: {} has {} row{}, but each of the {} users needs its own; add rows, or use fewer "
          "users",
          own_rows->name(), own_rows->size(), own_rows->size() == 1 ? "" : "s",
          run.connections * run.streams);
    }
    if (!set_.options.debug) return;
    for (const step& each : flows_.steps)
      run.length = run.length.value_or(duration()) + each.request.timeout +
                   (each.until ? each.until->limit : duration());
  }

  std::vector<client::route> begin(const engine::plan& run) override {
    crews_.clear();
    // In a sweep, another variant's login may have ended this one's session.
    static std::atomic<const flow_set*> last_set_up = nullptr;
    const bool is_new_server = std::exchange(server_starts_, run.server_starts) != run.server_starts;
    // The other build of `versus` has a server of its own.
    const bool was_displaced =
        set_.reserved_numbers > 0 && last_set_up.exchange(&set_) != &set_ && !run.is_slice;
    if (set_.reserved_numbers > 0 && (was_displaced || !set_.shared.latest() || is_new_server)) set_up(run);
    if (flows_.data && set_.options.random_order) set_.rows.shuffle(flows_.data->size(), run);
    return workload::begin(run);
  }

  void set_up(const engine::plan& run) {
    set_up_workload once(set_);
    std::vector<metrics::failure_sample> samples = scenarios::run_set_up(run, once).failures;
    if (once.failure.which == nullptr) return;
    teach_secrets();
    secrets::mask_failures(samples);
    const metrics::failure_sample seen = samples.empty() ? metrics::failure_sample() : samples.back();
    fail("{}:{}: this step has failed with {}{}{}, so no load was sent", flows_.options.file->path,
         once.failure.which->written.request.line, once.failure.cause.cause(),
         seen.reason.empty() ? "" : fmt::format(" ({})", printable(seen.reason)),
         seen.body.empty() ? "" : " and the body " + quote(seen.body));
  }

  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    crew& own = crews_.emplace_back(set_, set_.reserved_numbers + 1, owner.part());
    own.thread.numbers_before =
        set_.asks_model ? set_.model_requests.taken() * set_.shard.count : owner.plan().numbers_before;
    for (const flow& each : flows_.flows) {
      if (each.weight == 0) continue;
      own.groups.front().mix.emplace_back(
          each.name, [&own, &each](user& actor) { return flow_user::of(actor, own.thread).run(each); },
          each.weight);
    }
    return make_scenario_users(owner, own.groups, set_.options, own.data, set_.options.debug);
  }

  void complete(metrics::run_result& result) override {
    for (const crew& each : crews_) {
      const flow_thread& own = each.thread;
      if (own.numbers_taken == 0) continue;
      const std::uint64_t used =
          (own.numbers_before + own.part.at(own.numbers_taken - 1)) / set_.shard.count + 1;
      if (set_.asks_model) set_.model_requests.skip_to(used);
      result.numbers_used = std::max(result.numbers_used, used);
    }
    if (result.iterations > 0 && !set_.options.debug) warn_of_gaps(result);
  }

  /// A flow that never gets to its end would otherwise look like one that passes.
  void warn_of_gaps(metrics::run_result& result) const {
    for (const flow& own : flows_.flows) {
      const auto unreached = std::ranges::find_if(own.steps, [&](const step* each) {
        const auto figures = std::ranges::find(result.steps, each->name, &metrics::step::name);
        return each->once() == scope::iteration &&
               (figures == result.steps.end() || figures->requests.sent == 0);
      });
      if (own.weight > 0 && unreached != own.steps.end())
        result.warnings.push_back(fmt::format("no user got as far as the step {}, so no figure covers it",
                                              quote((*unreached)->name)));
    }
    for (const metrics::step& wait : result.transactions) {
      if (wait.latency.count() == 0 && wait.outcomes.total() > 0)
        result.warnings.push_back(
            fmt::format("no wait of {} has met its until, or its limit", quote(wait.name)));
    }
  }

  [[nodiscard]] std::uint64_t list_length() const override {
    return flows_.data && !set_.options.random_order ? flows_.data->size() : 0;
  }

  void teach_secrets() const override {
    for (const auto& table : {flows_.data, flows_.user_data}) {
      if (table) flows_.secrets.teach(*table);
    }
  }

  [[nodiscard]] bool has_own_expectations() const override {
    return std::ranges::any_of(flows_.steps, [](const step& each) {
      return each.request.expected.fixed().any() || !each.request.expected.varying.empty() ||
             !each.captures.empty() || each.until;
    });
  }

  /// Only if some step goes on that connection.
  [[nodiscard]] bool connects_ahead(const engine::plan& run) const override {
    return !set_.options.debug && std::ranges::any_of(flows_.steps, [&](const step& each) {
      return !is_for_all(each) && each.request.server.origin() == run.url.origin() &&
             (!each.request.format.method || run.multiplexes());
    });
  }

  flow_set set_;
  const program& flows_ = set_.flows;
  std::deque<crew> crews_;
  std::uint64_t server_starts_ = 0;
};

}  // namespace

std::unique_ptr<engine::workload> make_flow_workload(const engine::plan& plan, flow_options options,
                                                     std::unique_ptr<observer> watcher) {
  client::load_public_suffixes();
  if (!watcher && options.debug) watcher = make_debug_printer();
  return std::make_unique<flow_workload>(plan, std::move(options), std::move(watcher));
}

}  // namespace cowrk::flows
