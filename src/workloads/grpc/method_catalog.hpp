#pragma once

#include <future>
#include <map>
#include <mutex>

#include "engine/plan.hpp"
#include "io/executor.hpp"
#include "workloads/grpc/grpc_call.hpp"

namespace cowrk::grpc {

/// The methods that a workload's threads ask for by name while they run.
class method_catalog {
 public:
  /// Reads the files now, so that a mistake in them shows before the run.
  explicit method_catalog(const schema_files& files)
      : schema_(files.empty() ? nullptr : load_schema(files)) {}

  /// If no file has a service, the server is asked once, on another thread. An unknown method throws a
  /// setup_error.
  task<std::shared_ptr<const wire::grpc_method>> find(io::executor& loop, const engine::plan& run,
                                                      std::string name);

 private:
  using lookup = std::shared_future<std::shared_ptr<const wire::grpc_method>>;

  lookup start_lookup(const engine::plan& run, const std::string& name);

  /// Null without files, so that a scenario that makes no call does not load the module.
  std::shared_ptr<const wire::grpc_schema> schema_;
  std::mutex guard_;
  std::map<std::string, lookup> lookups_;
};

}  // namespace cowrk::grpc
