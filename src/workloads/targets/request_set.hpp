#pragma once

#include <deque>
#include <memory>

#include "engine/workload.hpp"
#include "metrics/recorder.hpp"
#include "wire/request_writer.hpp"
#include "workloads/targets/target_list.hpp"
#include "workloads/targets/text_template.hpp"

namespace cowrk::targets {

/// Results are kept apart for this many targets; the rest share one row.
inline constexpr std::size_t max_named_targets = 100;

struct request_options {
  /// Empty for the one request that the URL and the flags describe.
  std::vector<target> targets;
  std::string targets_file;
  std::string data_file;
  bool templated = false;
  bool random_order = false;
};

struct compiled_request {
  std::string method;
  text_template target;
  /// Null if the request has no body at all.
  const text_template* body = nullptr;
  std::uint32_t origin = 0;
  metrics::step_index step = metrics::no_step;
};

/// An origin, and the fields of every request to it.
struct compiled_origin {
  net::url url;
  text_template fields;
  wire::field_traits traits;
};

/// Every request that a run without a script can send, ready to render.
struct request_set {
  /// Throws a setup_error that names the file and line, or the flag.
  request_set(const engine::plan& plan, const request_options& options);

  std::vector<compiled_request> requests;
  std::deque<text_template> bodies;
  std::vector<compiled_origin> origins;
  std::vector<std::string> target_names;
  std::unique_ptr<const data_table> data;
  bool random_order;
};

/// Sends the requests of a targets file, or templated ones.
std::unique_ptr<engine::workload> make_request_workload(const engine::plan& plan,
                                                        const request_options& options);

}  // namespace cowrk::targets
