// A scenario's gRPC calls.

#include "workloads/grpc/method.hpp"
#include "workloads/scenario/event_feed.hpp"

namespace cowrk {

task<http::grpc_reply> user::grpc(step_id step, std::string method, std::string json) {
  detail::thread_state& thread = state_.thread;
  const engine::plan& run = thread.worker.plan();
  client::reply_format format{client::reply_kind::grpc, thread.methods[method]};
  if (!format.method) {
    format.method = co_await thread.options.methods->find(thread.worker.loop(), run, method);
    thread.methods[method] = format.method;
  }
  co_await grpc::await_types(thread.worker.loop(), *format.method, json);
  http::request request("POST", format.method->path);
  request.body(grpc::encode_body(*format.method, json), "application/grpc");
  for (const auto& [name, value] : grpc::call_fields(run.timeout, {})) {
    if (name != "content-type" && !state_.sends_field(request, name)) request.header(name, value);
  }
  const std::shared_ptr<detail::event_feed> feed = detail::event_feed::spare_of(state_);
  state_.sampler().note_request(thread.steps.index_of(step), json);
  task<http::grpc_reply> call =
      feed->call(thread.steps.index_of(step), std::move(request), std::move(format), std::move(json));
  http::grpc_reply reply = co_await call;
  co_return reply;
}

}  // namespace cowrk
