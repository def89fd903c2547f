#include "engine/request_loop.hpp"

#include "engine/worker.hpp"

namespace cowrk::engine {

task<> request_loop::run_user(client::connection& connection, std::uint64_t /*id*/) {
  std::unique_ptr<wire::request_batch> own_batch;
  const std::unique_ptr<client::response_sinks> sinks = make_sinks();
  client::request_tracker tracker(owner_.context());
  tracker.sinks = sinks.get();
  // With several origins, waiting for a dead one would stop the load on the others.
  tracker.retries_connect = owner_.routes().size() == 1;
  const client::ledger& ledger = owner_.ledger();
  pacer* const arrivals = owner_.pacer();

  while (ledger.quota() > 0) {
    if (has_delay_) {
      const duration pause = delay();
      if (pause > duration::zero()) co_await owner_.loop().sleep_for(pause);
    }
    client::ticket ticket;
    if (arrivals != nullptr) {
      // A user is free only once it is connected, so reconnecting delays no request that another could send.
      while (tracker.retries_connect && !connection.to(0).is_open())
        co_await connection.to(0).open(metrics::no_step);
      ticket = co_await arrivals->next(owner_.loop(), ledger);
    } else {
      ticket.counted = owner_.context().past_warmup();
    }
    if (ledger.quota() == 0) break;

    const wire::request_batch& batch =
        next_batch(own_batch, std::min<std::uint64_t>(owner_.plan().pipeline, ledger.quota()));
    std::size_t count = std::min<std::uint64_t>(batch.requests.size(), ledger.quota());
    if (count == 0) break;
    if (arrivals != nullptr) count = 1 + arrivals->take_more(ticket, count - 1);
    tracker.open(ticket, batch, count);
    co_await connection.to(batch.route).exchange(tracker);
    tracker.close();
    if (tracker.failure()) on_failure(batch);
  }
}

}  // namespace cowrk::engine
