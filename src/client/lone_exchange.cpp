#include "client/lone_exchange.hpp"

#include "client/channel.hpp"

namespace cowrk::client {
namespace {

task<> exchange_and_stop(context& thread, channel& through, const wire::request_batch& request,
                         response_sinks& reply, error& failure) {
  request_tracker tracker(thread);
  tracker.sinks = &reply;
  tracker.retries_connect = false;
  tracker.abort_on_timeout = true;
  tracker.open({.counted = false}, request, 1);
  co_await through.exchange(tracker);
  failure = tracker.failure();
  thread.loop.stop();
}

}  // namespace

error exchange_alone(const options& how, route& to, const wire::request_batch& request,
                     response_sinks& reply) {
  const std::unique_ptr<io::executor> loop = io::make_executor(how.executor);
  ledger books(1, false, false);
  context thread{*loop, how, books};
  std::string refusal;
  thread.end_run = [&](const std::string& reason) { refusal = reason; };
  const std::unique_ptr<channel> through =
      how.multiplexes() ? make_multiplexed_channel(thread, to) : make_http1_channel(thread, to);
  error failure = errors::cancelled;
  loop->spawn(exchange_and_stop(thread, *through, request, reply, failure));
  loop->run();
  if (!refusal.empty()) throw setup_error(refusal);
  return failure;
}

}  // namespace cowrk::client
