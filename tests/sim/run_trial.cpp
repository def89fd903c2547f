// Runs the real workloads, and notes in the journal which requests they hand out.

#include <fmt/ranges.h>

#include "engine/request_loop.hpp"
#include "engine/worker.hpp"
#include "sim/executor.hpp"
#include "sim/flow_trial.hpp"
#include "sim/scripts.hpp"
#include "sim/witness.hpp"
#include "workloads/targets/request_set.hpp"

namespace cowrk::sim {
namespace {

using own_batch = std::unique_ptr<wire::request_batch>;

std::string url_of(const trial& what, std::size_t origin) {
  return fmt::format("{}://127.0.0.1:{}", what.speaks() == protocol::echo ? "tcp" : "http",
                     network::first_port + origin);
}

/// The fixed workload's messages are all alike, so these stand in for them.
class numbered_messages final : public engine::request_loop {
 public:
  using request_loop::request_loop;

  const wire::request_batch& next_batch(own_batch& own, std::size_t wanted) override {
    wire::request_batch& batch = emptied(own);
    batch.text.copy_limit = SIZE_MAX;
    while (batch.requests.size() < wanted)
      wire::add_message(batch, fmt::format("{:<{}}", ++last_number_, owner_.plan().message_size));
    return batch;
  }

 private:
  std::uint64_t last_number_ = 0;
};

class echo_workload final : public engine::workload {
  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return std::make_unique<numbered_messages>(owner);
  }
};

std::string step_of(const wire::request_batch& batch, const wire::request& each) {
  const std::string_view target = batch.target(each);
  return std::string(target.substr(0, target.rfind('/')));
}

class watched_loop final : public engine::request_loop {
 public:
  watched_loop(engine::worker& owner, request_loop& real, std::int64_t user)
      : request_loop(owner), real_(real), user_(user) {}

  const wire::request_batch& next_batch(own_batch& own, std::size_t wanted) override {
    const wire::request_batch& batch = real_.next_batch(own, wanted);
    for (const wire::request& each : batch.requests) {
      note_taken(number_of(batch, each), &each == batch.requests.data() ? batch.requests.size() : 0,
                 {user_, batch.route, step_of(batch, each), batch.method(each) != "POST"});
    }
    return batch;
  }

  void on_failure(const wire::request_batch& batch, error cause) override {
    note_failure(number_of(batch, batch.requests.front()), cause);
  }

 private:
  static std::uint64_t number_of(const wire::request_batch& batch, const wire::request& each) {
    std::string_view message = batch.payload(each).next();
    return number_in(each.head_end > 0 ? batch.target(each) : take_until(message, ' '));
  }

  request_loop& real_;
  std::int64_t user_;
};

class watched_thread final : public engine::thread_load {
 public:
  watched_thread(engine::worker& owner, engine::workload& work, std::shared_ptr<journal>& log)
      : owner_(owner), real_(work.prepare(owner)), log_(log) {
    if (owner.plan().paced() && real_->paces_requests()) twin_ = work.prepare(owner);
  }

  task<> run_user(client::connection& connection, std::uint64_t id) override {
    auto* const loop = dynamic_cast<engine::request_loop*>(real_.get());
    if (loop == nullptr) return real_->run_user(connection, id);
    const bool shares = owner_.routes().size() > 1;
    if (loops_.empty() || !shares)
      loops_.emplace_back(owner_, *loop, shares ? -1 : static_cast<std::int64_t>(id));
    return loops_.back().run_user(connection, id);
  }

  [[nodiscard]] bool paces_requests() const override { return real_->paces_requests(); }

  metrics::arrival_owners draw_unsent(const engine::pacer& arrivals) override {
    const metrics::arrival_owners drawn = real_->draw_unsent(arrivals);
    log_->backlog.push_back(twin_ ? next_of_twin() : named(drawn));
    return drawn;
  }

  void complete(metrics::run_result& result) override {
    real_->complete(result);
    log_->counting_from = owner_.ledger().counting_from();
  }

  void on_thread_start() override {
    threads_network = &dynamic_cast<executor&>(owner_.loop()).net;
    log_ = threads_network->log;
  }

 private:
  request_facts next_of_twin() {
    auto& twin = dynamic_cast<engine::request_loop&>(*twin_);
    own_batch own;
    const wire::request_batch& batch =
        twin.next_batch(own, log_->backlog.empty() ? log_->requests.size() + 1 : 1);
    return {.step = step_of(batch, batch.requests.back())};
  }

  [[nodiscard]] request_facts named(const metrics::arrival_owners& owners) const {
    const metrics::recorder& books = owner_.ledger().counted();
    request_facts facts{.step = std::string(books.name_of(owners.step))};
    for (const char* name : {"whole", "tail"}) {
      const std::optional<std::size_t> index = books.transactions.find(name);
      if (index && std::ranges::count(owners.transactions, *index) > 0) facts.transactions.emplace_back(name);
    }
    return facts;
  }

  engine::worker& owner_;
  std::unique_ptr<thread_load> real_;
  /// A second copy of a list of targets, which shows what the first would have sent next.
  std::unique_ptr<thread_load> twin_;
  std::shared_ptr<journal>& log_;
  std::deque<watched_loop> loops_;
};

class watched_workload final : public engine::workload {
 public:
  watched_workload(std::unique_ptr<workload> real, std::vector<std::shared_ptr<journal>>& journals)
      : real_(std::move(real)), journals_(journals) {}

  void adapt(engine::plan& run) override { real_->adapt(run); }
  std::vector<client::route> begin(const engine::plan& run) override { return real_->begin(run); }
  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return std::make_unique<watched_thread>(owner, *real_, journals_.at(owner.index()));
  }

 private:
  std::unique_ptr<workload> real_;
  std::vector<std::shared_ptr<journal>>& journals_;
};

std::unique_ptr<engine::workload> make_workload(const trial& what, const engine::plan& plan) {
  if (what.speaks() == protocol::echo) return std::make_unique<echo_workload>();
  if (what.by_flow) return make_watched_flow(what, plan);
  if (what.by_scenario) return make_scripted_workload(what);
  const auto list = std::make_shared<targets::target_store>();
  const targets::request_options options{.targets = list, .text = {placeholders::all}};
  for (std::size_t i = 0; i < std::max<std::size_t>(what.origins(), 3); ++i) {
    const bool posts = what.one_post_in > 0 && i % what.one_post_in == 0;
    list->add({posts ? "POST" : "GET", fmt::format("{}/t{}/{{{{seq}}}}", url_of(what, i % what.origins()), i),
               "", i + 1});
  }
  return targets::make_request_workload(plan, options);
}

}  // namespace

engine::plan trial::simulated_plan() const {
  engine::plan aimed = plan;
  aimed.url = net::parse_url(url_of(*this, 0));
  if (!expected_statuses.empty())
    aimed.expected.add_statuses(fmt::format("{}", fmt::join(expected_statuses, ",")));
  if (expects_value) aimed.expected.add_json("/state=ok");
  if (has_streams() && !by_scenario) aimed.replies.are = replies;
  using key = client::grouping::key;
  aimed.groups = std::array<client::grouping, 5>{{{},
                                                  {},
                                                  {key::status, "", "status"},
                                                  {key::address, "", "address"},
                                                  {key::header, "x-id", "header:X-Id"}}}
                     .at(seed % 5);
  aimed.executor.factory = [this](const io::executor_options& options) {
    auto loop = std::make_unique<executor>(options, seed, conditions, like_io_uring);
    for (const server_habits& habits : servers)
      loop->net.hosts.push_back(std::make_unique<model_server>(loop->net, habits));
    return loop;
  };
  return aimed;
}

trial_outcome run_trial(const trial& what) {
  engine::plan plan = what.simulated_plan();
  trial_outcome outcome;
  outcome.journals.resize(engine::local_threads(plan));
  watched_workload work(make_workload(what, plan), outcome.journals);
  work.adapt(plan);
  engine::run_observer quiet;
  outcome.run = engine::run(plan, work, quiet);
  return outcome;
}

}  // namespace cowrk::sim
