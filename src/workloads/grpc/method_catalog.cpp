#include "workloads/grpc/method_catalog.hpp"

#include "io/off_thread.hpp"
#include "workloads/grpc/method.hpp"
#include "workloads/grpc/reflection.hpp"

namespace cowrk::grpc {

task<std::shared_ptr<const wire::grpc_method>> method_catalog::find(io::executor& loop,
                                                                    const engine::plan& run,
                                                                    std::string name) {
  if (schema_ && schema_->has_services()) {
    const method_name parsed(name);
    co_return make_method(schema_->find(parsed.service, parsed.method));
  }
  const lookup outcome = start_lookup(run, name);
  co_await io::await_outcome(loop, outcome, never);
  co_return outcome.get();
}

method_catalog::lookup method_catalog::start_lookup(const engine::plan& run, const std::string& name) {
  const std::lock_guard lock(guard_);
  lookup& own = lookups_[name];
  if (own.valid()) return own;
  own = io::start_off_thread([run, name, files = schema_] {
    return reflect_method(run, method_name(name), files ? *files : *make_schema());
  });
  return own;
}

}  // namespace cowrk::grpc
