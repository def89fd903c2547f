#include "engine/request_loop.hpp"

#include "engine/worker.hpp"

namespace cowrk::engine {
namespace {

class fixed_requests final : public request_loop {
 public:
  fixed_requests(worker& owner, std::shared_ptr<const std::string> pipeline_text)
      : request_loop(owner), text_(std::move(pipeline_text)) {}

 private:
  void fill(request_batch& batch, std::size_t wanted) override {
    if (batch.slots.size() == wanted) return;
    batch.text = *text_;
    batch.slots.clear();
    const plan& run = owner_.plan();
    for (std::size_t i = 1; i <= wanted; ++i) {
      batch.slots.push_back({.end = text_->size() / run.pipeline * i, .is_head = run.method == "HEAD"});
    }
  }

  std::shared_ptr<const std::string> text_;
};

/// Random letters, so that an echo that is shifted or reordered cannot pass.
std::string echo_message(const plan& run) {
  random_source random(run.seed);
  std::string message(run.message_size, '\n');
  for (std::size_t i = 0; i + 1 < message.size(); ++i)
    message[i] = static_cast<char>('a' + random.between(0, 25));
  return message;
}

class fixed_workload final : public workload {
  std::vector<route> begin(const plan& run) override {
    const std::string one =
        run.url.is_http() ? wire::format_request(run.request_to(run.url)) : echo_message(run);
    text_ = std::make_shared<std::string>();
    for (std::size_t i = 0; i < run.pipeline; ++i) *text_ += one;
    return workload::begin(run);
  }

  std::unique_ptr<thread_load> prepare(worker& owner) override {
    return std::make_unique<fixed_requests>(owner, text_);
  }

  std::shared_ptr<std::string> text_;
};

}  // namespace

task<> request_loop::run_user(connection& line, std::uint64_t /*id*/) {
  flight trip(owner_);
  trip.listener = listener_;
  // With several origins, waiting for a dead one would stop the load on the others.
  trip.insists = owner_.route_count() == 1;
  pacer* const arrivals = owner_.pacer();
  channel* way = nullptr;

  while (owner_.quota() > 0) {
    if (has_delay_) {
      const duration pause = delay();
      if (pause > duration::zero()) co_await owner_.loop().sleep_for(pause);
    }
    ticket right;
    if (arrivals != nullptr) {
      // A user is free only once it is connected, so reconnecting delays no request that another could send.
      while (trip.insists && !line.to(0).is_open()) co_await line.to(0).open(no_step);
      right = co_await arrivals->next(owner_.loop());
    } else {
      right.counted = owner_.past_warmup();
    }
    if (owner_.quota() == 0) break;

    fill(trip.batch, std::min<std::uint64_t>(owner_.plan().pipeline, owner_.quota()));
    if (trip.size() > owner_.quota()) trip.batch.slots.resize(owner_.quota());
    if (trip.size() == 0) break;
    if (arrivals != nullptr) trip.batch.slots.resize(1 + arrivals->take_more(right, trip.size() - 1));
    trip.open(right);
    if (way == nullptr || !trip.insists) way = &line.to(trip.batch.route);
    co_await way->exchange(trip);
    trip.close();
  }
}

std::unique_ptr<workload> make_fixed_workload() { return std::make_unique<fixed_workload>(); }

}  // namespace cowrk::engine
