#pragma once

#include <deque>
#include <memory>
#include <set>

#include "engine/workload.hpp"
#include "metrics/recorder.hpp"
#include "text/text_template.hpp"
#include "wire/request_writer.hpp"
#include "workloads/targets/body.hpp"
#include "workloads/targets/target_list.hpp"
#include "workloads/targets/target_store.hpp"
#include "workloads/targets/weighted_order.hpp"

namespace cowrk::targets {

/// Results are kept apart for this many targets; the rest share one row.
inline constexpr std::size_t max_named_targets = 100;

struct request_options {
  /// Null for the one request that the URL and the flags describe.
  shared_targets targets;
  std::string targets_file;
  std::string data_file;
  text_rules text;
  bool random_order = false;
  /// The parts of -F.
  std::vector<std::string> form;
  /// What wins over the targets' own: "method", "body", "expect-status", and headers as "name:" in lower
  /// case.
  std::set<std::string, std::less<>> overriding;
  /// Whether the plan's method was asked for, and is not only the default.
  bool has_method = false;
  /// Whether the plan's body is text that may have placeholders.
  bool has_text_body = false;
};

/// The field lines of one or more requests.
struct compiled_fields {
  text_template lines;
  wire::field_traits traits;
  /// Whether these take the place of the origin's.
  bool has_host = false;
  bool has_authorization = false;
  bool has_content_type = false;
};

/// What the targets of one kind share.
struct compiled_request {
  std::string method;
  /// Empty if each target has its own path.
  text_template target;
  /// Null if the request has no body at all.
  const text_template* body = nullptr;
  const compiled_fields* fields = nullptr;
  /// Null if only the run's own apply.
  const wire::expectations* expected = nullptr;
  std::uint32_t origin = 0;
  /// Which of the `varying_headers` follow those fields, with each target's own value.
  std::array<bool, varying_headers.size()> adds_header{};
};

/// An origin, and the field lines that go before and after the user's own.
struct compiled_origin {
  net::url url;
  std::string host;
  std::string credentials;
};

/// Every request that a run without a script can send, ready to render.
struct request_set {
  /// Throws a setup_error that names the file and line, or the flag.
  request_set(const engine::plan& plan, const request_options& options);

  /// Of the request at that place in the order. A request from flags has an empty one.
  [[nodiscard]] const target_store::entry& entry_at(std::size_t index) const {
    static constexpr target_store::entry none;
    return listed ? listed->entries()[index] : none;
  }

  /// One for each kind.
  std::vector<compiled_request> requests;
  /// One for each target.
  std::vector<metrics::step_index> steps;
  std::deque<text_template> bodies;
  std::vector<compiled_origin> origins;
  /// The first are the user's own, for every target that adds none.
  std::deque<compiled_fields> fields;
  std::deque<wire::expectations> expectations;
  weighted_order order{{1}};
  std::vector<std::string> target_names;
  std::shared_ptr<const data_table> data;
  /// Null for a request from flags.
  shared_targets listed;
  /// Held so that its address, by which the set is known, cannot be used again.
  std::shared_ptr<const std::string> usual_body;
  bool random_order;
};

/// The set for these options. While it is held, plans that send the same requests get this one.
std::shared_ptr<const request_set> compile_requests(const engine::plan& plan, const request_options& options);

/// Sends the requests of a targets file, or templated ones.
std::unique_ptr<engine::workload> make_request_workload(const engine::plan& plan,
                                                        const request_options& options);

}  // namespace cowrk::targets
