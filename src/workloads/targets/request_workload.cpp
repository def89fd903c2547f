#include <numeric>

#include "engine/request_loop.hpp"
#include "engine/worker.hpp"
#include "workloads/targets/request_set.hpp"

namespace cowrk::targets {
namespace {

class rendered_requests final : public engine::request_loop {
 public:
  rendered_requests(engine::worker& owner, const request_set& set)
      : request_loop(owner), set_(set), random_(owner.plan().seed, {owner.part().offset, 1}) {
    if (std::gcd(owner.part().stride, set.requests.size()) > 1)
      rotation_period_ = std::lcm(owner.part().stride, set.requests.size());
  }

  void complete(metrics::run_result& result) override {
    result.targets = std::exchange(result.steps, {});
    result.targets.resize(set_.target_names.size());
    for (std::size_t i = 0; i < result.targets.size(); ++i) result.targets[i].name = set_.target_names[i];
  }

 private:
  std::size_t pick(std::uint64_t in_turn, std::size_t choices) {
    if (choices <= 1) return 0;
    return set_.random_order
               ? static_cast<std::size_t>(random_.between(0, static_cast<std::int64_t>(choices) - 1))
               : in_turn % choices;
  }

  const wire::request_batch& next_batch(std::unique_ptr<wire::request_batch>& own,
                                        std::size_t wanted) override {
    wire::request_batch& batch = emptied(own);
    while (batch.requests.size() < wanted) {
      const std::uint64_t number = owner_.part().at(rendered_++);
      const std::uint64_t rotation = rotation_period_ > 0 ? number / rotation_period_ : 0;
      const compiled_request& request = set_.requests[pick(number + rotation, set_.requests.size())];
      render(request, {number + 1, pick(number, set_.data ? set_.data->size() : 0), set_.data.get(), random_},
             batch);
      batch.route = request.origin;
    }
    return batch;
  }

  void render(const compiled_request& request, const template_values& values, wire::request_batch& batch) {
    wire::request_writer writer(batch, request.method, request.step);
    request.target.render(writer.text(), values);
    writer.end_target();
    const compiled_origin& origin = set_.origins[request.origin];
    origin.fields.render(writer.text(), values);
    writer.note_fields(origin.traits);
    if (request.body == nullptr) {
      writer.finish();
    } else if (request.body->is_fixed()) {
      writer.finish(request.body->literal_text());
    } else {
      body_.clear();
      request.body->render(body_, values);
      writer.finish(body_);
    }
  }

  const request_set& set_;
  random_source random_;
  std::uint64_t rendered_ = 0;
  /// With two threads and two targets, each thread would always send the same target. So the list is rotated
  /// by one place after this many requests.
  std::uint64_t rotation_period_ = 0;
  wire::spliced_text body_;
};

class request_workload final : public engine::workload {
 public:
  request_workload(const engine::plan& plan, const request_options& options) : set_(plan, options) {}

 private:
  std::vector<client::route> begin(const engine::plan& run) override {
    std::vector<client::route> routes;
    for (const compiled_origin& origin : set_.origins)
      client::keep_reachable(run, routes.emplace_back(client::resolve_route(run, origin.url)));
    return routes;
  }

  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return std::make_unique<rendered_requests>(owner, set_);
  }

  request_set set_;
};

}  // namespace

std::unique_ptr<engine::workload> make_request_workload(const engine::plan& plan,
                                                        const request_options& options) {
  return std::make_unique<request_workload>(plan, options);
}

}  // namespace cowrk::targets
