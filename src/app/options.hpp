#pragma once

#include <chrono>
#include <variant>

#include "analysis/checks.hpp"
#include "analysis/regression_limits.hpp"
#include "app/scrape_options.hpp"
#include "app/secret_kind.hpp"
#include "engine/plan.hpp"
#include "workloads/flow/flow_options.hpp"
#include "workloads/grpc/grpc_call.hpp"
#include "workloads/model/model_options.hpp"
#include "workloads/scenario/scenario_workload.hpp"
#include "workloads/targets/request_set.hpp"

// What to run, as plain values. A front end builds and validates them.
namespace cowrk::app {

class server_under_test;

using wall_time = std::chrono::system_clock::time_point;

/// The one request that the plan describes.
struct fixed_request {};

struct lua_script {
  std::string path;
  std::string encoding;
  /// The URL, and then the script's own arguments.
  std::vector<std::string> args;
};

struct cpp_scenarios {
  /// A file to load, or scenarios that are part of the program.
  std::variant<std::string, scenarios::scenario_set> source;
  scenarios::scenario_options options;
};

/// What to send.
using workload_options = std::variant<fixed_request, targets::request_options, lua_script, cpp_scenarios,
                                      model::model_options, flows::flow_options>;

struct grpc_calls {
  grpc::method_name method;
  grpc::schema_files files;
};

struct run_options {
  engine::plan plan;
  workload_options workload;
  /// If set, the requests are calls of that method.
  std::optional<grpc_calls> calls;
  std::vector<analysis::check> checks;
  /// The run ends as a failure when one of these comes true.
  std::vector<analysis::check> abort_conditions;
  scrape_options scrapes;
  /// How often to print a line of progress, if at all.
  std::optional<duration> progress_period;
  /// What the result records as having shaped the load, without secrets.
  std::map<std::string, std::string> settings;
  /// To mask those again after the run, which may have taken more values from the environment.
  secret_lookup secret_of = [](std::string_view /*setting*/) { return secret_kind::none; };
  /// If false, each run draws a new seed in place of the plan's.
  bool has_own_seed = false;
  std::optional<wall_time> start_at;
  /// Only once the workload is loaded is it known which of them are used.
  variables vars;
  /// Null unless cowrk starts or watches it. The variants of a sweep share one.
  std::shared_ptr<server_under_test> server;
};

struct sweep_options {
  struct variant {
    /// The swept settings and their values, without secrets.
    metrics::named_values label;
    run_options run;
  };

  std::vector<variant> variants;
  std::size_t repeats = 1;
};

struct versus_options {
  struct build {
    /// Its command or its URL, without secrets.
    std::string name;
    run_options run;
  };

  /// The old one, and the new one. Either both have a server that cowrk starts, or neither has.
  std::array<build, 2> builds;
  analysis::regression_limits limits;
  duration most = std::chrono::seconds(60);
  /// How long the load goes on between two restarts.
  std::optional<duration> round;
  /// Whether a slice is one whole run of the plan, as with stages or a number of requests.
  bool has_own_shape = false;
  bool is_quiet = false;
};

}  // namespace cowrk::app
