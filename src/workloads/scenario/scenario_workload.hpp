#pragma once

#include <cowrk/scenario.hpp>

#include <memory>
#include <string>
#include <vector>

#include "engine/workload.hpp"
#include "workloads/grpc/method_catalog.hpp"

namespace cowrk::scenarios {

/// The scenarios of one file or program.
struct scenario_set {
  std::vector<scenario> scenarios;
  std::vector<scenario_function> setups;
  /// False if their code is known not to ask for data.
  bool may_take_rows = true;
};

struct scenario_options {
  std::vector<std::string> args;
  std::string data_file;
  /// Of that file; empty for UTF-8.
  std::string encoding;
  bool random_order = false;
  /// Run each scenario once, and print what it sends and receives.
  bool debug = false;
  bool continues_after_exception = false;
  std::shared_ptr<grpc::method_catalog> methods =
      std::make_shared<grpc::method_catalog>(grpc::schema_files());
  /// If not, nothing is lost by ending a run while its users pause.
  bool makes_checks = true;
};

/// What COWRK_SCENARIO and COWRK_SETUP have registered since the last call.
scenario_set take_registered();

/// Runs `work` for one user before `run` starts, and in none of its figures. Throws a setup_error if it
/// fails.
metrics::run_result run_set_up(const engine::plan& run, engine::workload& work);

std::unique_ptr<engine::workload> make_scenario_workload(scenario_set set, scenario_options options);

}  // namespace cowrk::scenarios
