#include "sim/flow_trial.hpp"

#include "sim/witness.hpp"
#include "workloads/flow/flow_workload.hpp"

namespace cowrk::sim {
namespace {

class flow_witness final : public flows::observer {
  void on_send(const sending& next) override {
    note_taken(latest[next.user] = number_in(next.target), 1,
               {.user = static_cast<std::int64_t>(next.user),
                .step = next.of.name,
                .idempotent = next.of.request.method == "GET",
                .begins_iteration = next.begins_iteration,
                .target = std::string(next.target),
                .is_repeat = next.is_repeat});
  }

  void on_end(std::uint64_t user, error failure) override {
    if (failure) note_failure(latest.at(user), failure);
  }

  /// The number of each user's latest request.
  static inline thread_local std::map<std::uint64_t, std::uint64_t> latest;
};

flows::step_definition step_of(const std::string& name, const std::string& values,
                               const std::string& captured) {
  flows::step_definition made;
  made.request.set("name", name);
  made.request.set("url", name + values + "/{{seq}}");
  if (!captured.empty())
    made.captures.push_back(
        {.name = captured, .from = flows::capture_definition::source::header, .key = "X-Value"});
  return made;
}

}  // namespace

std::unique_ptr<engine::workload> make_watched_flow(const trial& what, const engine::plan& plan) {
  std::vector steps{step_of("/login", "", "token"), step_of("/create", "/{{token}}", "id"),
                    step_of("/read", "/{{token}}/{{id}}", "")};
  steps[0].once = flows::scope::user;
  steps[0].renew_on = "401";
  if (what.one_post_in > 0) steps[1].request.set("body", *plan.body);
  const auto file = std::make_shared<flows::flow_file>();
  file->flows.push_back({.name = "flow", .steps = std::move(steps)});
  return flows::make_flow_workload(plan, {.file = file, .text = {placeholders::all}},
                                   std::make_unique<flow_witness>());
}

}  // namespace cowrk::sim
