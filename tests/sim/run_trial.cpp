// Runs the real workloads, and notes in the journal which requests they hand out.

#include "engine/request_loop.hpp"
#include "engine/worker.hpp"
#include "sim/executor.hpp"
#include "sim/trial.hpp"
#include "workloads/scenario/scenario_workload.hpp"
#include "workloads/targets/request_set.hpp"

namespace cowrk::sim {
namespace {

using own_batch = std::unique_ptr<wire::request_batch>;

std::string url_of(const trial& what, std::size_t origin) {
  return fmt::format("{}://127.0.0.1:{}", what.speaks() == protocol::echo ? "tcp" : "http",
                     network::first_port + origin);
}

/// The thread's network, for a scenario, which is not told where it runs.
thread_local network* threads_network = nullptr;

void note_taken(std::uint64_t number, std::size_t batch_size, request_facts facts) {
  threads_network->note(event_kind::taken, -1, number, batch_size);
  threads_network->log->requests.push_back(std::move(facts));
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

class watched_loop final : public engine::request_loop {
 public:
  watched_loop(engine::worker& owner, request_loop& real, std::int64_t user)
      : request_loop(owner), real_(real), user_(user) {}

  const wire::request_batch& next_batch(own_batch& own, std::size_t wanted) override {
    const wire::request_batch& batch = real_.next_batch(own, wanted);
    for (const wire::request& each : batch.requests) {
      const std::string_view target = batch.target(each);
      const std::string step = target.empty() ? "" : std::string(target.substr(0, target.rfind('/')));
      note_taken(number_of(batch, each), &each == batch.requests.data() ? batch.requests.size() : 0,
                 {user_, batch.route, step, batch.method(each) != "POST"});
    }
    return batch;
  }

  void on_failure(const wire::request_batch& batch, error cause) override {
    threads_network->note(event_kind::returned_failed, -1, number_of(batch, batch.requests.front()),
                          cause == errors::timeout ? 1 : 0);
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
  watched_thread(engine::worker& owner, std::unique_ptr<thread_load> real, std::shared_ptr<journal>& log)
      : owner_(owner), real_(std::move(real)), log_(log) {}

  task<> run_user(client::connection& connection, std::uint64_t id) override {
    auto* const loop = dynamic_cast<engine::request_loop*>(real_.get());
    if (loop == nullptr) return real_->run_user(connection, id);
    const bool shares = owner_.routes().size() > 1;
    if (loops_.empty() || !shares)
      loops_.emplace_back(owner_, *loop, shares ? -1 : static_cast<std::int64_t>(id));
    return loops_.back().run_user(connection, id);
  }

  [[nodiscard]] bool paces_requests() const override { return real_->paces_requests(); }

  void complete(metrics::run_result& result) override {
    real_->complete(result);
    log_->counting_from = owner_.ledger().counting_from();
  }

  void on_thread_start() override {
    threads_network = &dynamic_cast<executor&>(owner_.loop()).net;
    log_ = threads_network->log;
  }

 private:
  engine::worker& owner_;
  std::unique_ptr<thread_load> real_;
  std::shared_ptr<journal>& log_;
  std::deque<watched_loop> loops_;
};

class watched_workload final : public engine::workload {
 public:
  watched_workload(std::unique_ptr<workload> real, std::vector<std::shared_ptr<journal>>& journals)
      : real_(std::move(real)), journals_(journals) {}

  std::vector<client::route> begin(const engine::plan& run) override { return real_->begin(run); }
  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return std::make_unique<watched_thread>(owner, real_->prepare(owner), journals_.at(owner.index()));
  }

 private:
  std::unique_ptr<workload> real_;
  std::vector<std::shared_ptr<journal>>& journals_;
};

task<> visit(user& u, const trial& what) {
  const bool posts = what.one_post_in > 0 && u.random()() % what.one_post_in == 0;
  const std::uint64_t number = threads_network->log->requests.size() + 1;
  const std::string step = posts ? "/post" : "/get";
  http::request request(posts ? "POST" : "GET", fmt::format("{}/{}", step, number));
  if (posts) request.body(*what.plan.body);
  note_taken(number, 1, {static_cast<std::int64_t>(u.id()), 0, step, !posts});
  const http::response reply = co_await u.send(u.step(step), request);
  if (reply.error())
    threads_network->note(event_kind::returned_failed, -1, number, reply.error() == errors::timeout ? 1 : 0);
}

std::unique_ptr<engine::workload> make_workload(const trial& what, const engine::plan& plan) {
  if (what.speaks() == protocol::echo) return std::make_unique<echo_workload>();
  if (what.by_scenario)
    return scenarios::make_scenario_workload({{{"visit", [&](user& u) { return visit(u, what); }}}}, {});
  const auto list = std::make_shared<std::vector<targets::target>>();
  const targets::request_options options{.targets = list, .templated = true};
  for (std::size_t i = 0; i < std::max<std::size_t>(what.servers.size(), 3); ++i) {
    const bool posts = what.one_post_in > 0 && i % what.one_post_in == 0;
    list->push_back({posts ? "POST" : "GET",
                     fmt::format("{}/t{}/{{{{seq}}}}", url_of(what, i % what.servers.size()), i), "", i + 1});
  }
  return targets::make_request_workload(plan, options);
}

}  // namespace

engine::plan trial::simulated_plan() const {
  engine::plan aimed = plan;
  aimed.url = net::parse_url(url_of(*this, 0));
  aimed.executor.factory = [this](const io::executor_options& options) {
    auto loop = std::make_unique<executor>(options, seed, conditions, like_io_uring);
    for (const server_habits& habits : servers)
      loop->net.hosts.push_back(std::make_unique<model_server>(loop->net, habits));
    return loop;
  };
  return aimed;
}

trial_outcome run_trial(const trial& what) {
  const engine::plan plan = what.simulated_plan();
  trial_outcome outcome;
  outcome.journals.resize(engine::local_threads(plan));
  watched_workload work(make_workload(what, plan), outcome.journals);
  engine::run_observer quiet;
  outcome.run = engine::run(plan, work, quiet);
  return outcome;
}

}  // namespace cowrk::sim
