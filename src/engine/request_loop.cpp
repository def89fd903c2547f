#include "engine/request_loop.hpp"

#include "engine/dispatcher.hpp"
#include "engine/worker.hpp"

namespace cowrk::engine {

task<> request_loop::run_user(client::connection& connection, std::uint64_t id) {
  return owner_.routes().size() == 1 ? run_on_one_origin(connection.to(0), id)
                                     : run_on_several_origins(connection, id);
}

std::unique_ptr<client::response_sinks> request_loop::attach_sinks(client::request_tracker& tracker) {
  std::unique_ptr<client::response_sinks> sinks = make_sinks();
  tracker.hold_redirects(owner_.plan().follows_redirects);
  tracker.sinks = sinks.get();
  return sinks;
}

std::unique_ptr<batch_follower> request_loop::make_follower() const {
  return std::make_unique<batch_follower>(owner_.context(), owner_.redirect_routes());
}

task<> request_loop::run_on_several_origins(client::connection& connection, std::uint64_t id) {
  std::shared_ptr<dispatcher> shared = dispatcher_.lock();
  if (!shared) dispatcher_ = shared = std::make_shared<dispatcher>(owner_, *this);
  co_await shared->run_user(connection, id);
  co_await outlast_redirects();
}

task<> request_loop::run_on_one_origin(client::channel& channel, std::uint64_t id) {
  std::unique_ptr<wire::request_batch> own_batch;
  // The tracker reads its batch when it is destroyed, and that may be the follower's.
  const std::unique_ptr<batch_follower> follower =
      owner_.plan().follows_redirects ? make_follower() : nullptr;
  std::unique_ptr<client::response_sinks> sinks;
  client::request_tracker tracker(owner_.context());
  sinks = attach_sinks(tracker);
  // Each local here takes room in every user's frame, so the ledger and the pacer have none.
  const bool is_ramped = !owner_.plan().user_stages.empty();

  while (owner_.ledger().quota() > 0) {
    if (is_ramped) co_await owner_.wait_until_active(id);
    if (has_delay_) co_await pause();
    client::ticket ticket;
    if (owner_.pacer() != nullptr) {
      // A user is free only once it is connected, so reconnecting delays no request that another could send.
      while (!channel.is_open()) co_await channel.open(metrics::no_step);
      ticket = co_await owner_.pacer()->next(owner_.loop(), owner_.ledger());
    } else {
      ticket.counted = owner_.context().past_warmup();
    }
    if (owner_.ledger().quota() == 0) break;

    const wire::request_batch& batch =
        next_batch(own_batch, std::min<std::uint64_t>(owner_.plan().pipeline, owner_.ledger().quota()));
    std::size_t count = std::min<std::uint64_t>(batch.requests.size(), owner_.ledger().quota());
    if (count == 0) break;
    if (owner_.pacer() != nullptr) count = 1 + owner_.pacer()->take_more(ticket, count - 1);
    tracker.open(ticket, batch, count);
    if (follows_batches_) before_batch(batch, tracker);
    co_await channel.exchange(tracker);
    if (tracker.is_redirected()) co_await follower->follow(tracker, channel, owner_.routes()[0].url);
    if (follows_batches_) after_batch(batch, tracker);
    tracker.close();
    if (tracker.failure()) on_failure(batch, tracker.failure());
  }
  co_await outlast_redirects();
}

/// A follower's HTTP/2 connections have tasks of their own, so it has to stay until the loop stops.
task<> request_loop::outlast_redirects() const {
  if (owner_.plan().follows_redirects) co_await owner_.park();
}

task<> request_loop::pause() {
  const duration time = delay();
  if (time > duration::zero()) co_await owner_.loop().sleep_for(time);
}

}  // namespace cowrk::engine
