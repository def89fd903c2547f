#pragma once

#include <set>

#include "workloads/flow/definition.hpp"
#include "workloads/grpc/grpc_call.hpp"
#include "workloads/targets/body.hpp"

namespace cowrk::flows {

struct flow_options {
  std::shared_ptr<const flow_file> file;
  targets::text_rules text;
  std::string data_file;
  std::string user_data_file;
  /// The run's headers that have placeholders which vary. The plan has the others.
  wire::field_list varying_headers;
  /// The headers that were typed, as "name:" in lower case. They win over a step's own.
  std::set<std::string, std::less<>> overriding;
  /// Where the run's headers were given, for a message.
  std::string header_place;
  grpc::schema_files schema;
  bool random_order = false;
  bool debug = false;
  bool continues_after_exception = false;
};

}  // namespace cowrk::flows
