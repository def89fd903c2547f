#include "workloads/fixed/fixed_workload.hpp"

#include "engine/request_loop.hpp"
#include "engine/worker.hpp"
#include "wire/request_writer.hpp"
#include "workloads/grpc/grpc_call.hpp"

namespace cowrk::fixed {
namespace {

/// Every user sends the same batch, so it can afford more copies than usual for the sake of a single send.
constexpr std::size_t most_copied = std::size_t{1} << 20U;

std::size_t copy_limit_for(const engine::plan& run) {
  return std::max<std::size_t>(most_copied / run.pipeline, 256);
}

class fixed_requests final : public engine::request_loop {
 public:
  fixed_requests(engine::worker& owner, const wire::request_batch& batch)
      : request_loop(owner), batch_(batch) {}

  void on_thread_start() override {
    const engine::plan& run = owner_.plan();
    if (!run.url.is_websocket()) return;
    owner_.context().next_opening = [&run] {
      return fmt::format("GET {} HTTP/1.1\r\n{}\r\n", run.url.target,
                         wire::field_lines(run.fields_for(run.url)).text);
    };
  }

  const wire::request_batch& next_batch(std::unique_ptr<wire::request_batch>& /*own*/,
                                        std::size_t /*wanted*/) override {
    return batch_;
  }

 private:
  const wire::request_batch& batch_;
};

/// Random letters, so that an echo that is shifted or reordered cannot pass.
std::string echo_message(const engine::plan& run) {
  random_source random(run.seed);
  std::string message(run.message_size, '\n');
  for (std::size_t i = 0; i + 1 < message.size(); ++i)
    message[i] = static_cast<char>('a' + random.between(0, 25));
  return message;
}

class fixed_workload final : public engine::workload {
  std::vector<client::route> begin(const engine::plan& run) override {
    batch_.clear();
    batch_.text.copy_limit = copy_limit_for(run);
    if (run.url.is_http()) {
      add_requests(run);
    } else {
      if (run.url.is_raw() && !run.body) message_ = echo_message(run);
      for (std::size_t i = 0; i < run.pipeline; ++i)
        wire::add_message(batch_, run.body ? *run.body : message_);
    }
    return workload::begin(run);
  }

  void add_requests(const engine::plan& run) {
    fields_ = wire::field_lines(run.fields_for(run.url));
    if (run.replies.method) message_ = grpc::encode_body(*run.replies.method, *run.body);
    for (std::size_t i = 0; i < run.pipeline; ++i) {
      wire::request_writer writer(batch_, run.method);
      writer.end_target(run.url.target);
      // HTTP/2 reads the fields from the batch's own text, and has no pipeline.
      if (run.multiplexes()) {
        writer.text() += fields_.text;
      } else {
        batch_.text.share(fields_.text);
      }
      writer.note_fields(fields_.traits);
      if (run.body) {
        writer.finish(run.replies.method ? message_ : *run.body);
      } else {
        writer.finish();
      }
    }
  }

  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return std::make_unique<fixed_requests>(owner, batch_);
  }

  /// A sweep keeps every variant's workload, so nothing large may stay after a run.
  void conclude(const metrics::run_result& /*result*/,
                const std::function<int(int)>& /*before_exit*/) override {
    std::string().swap(message_);
    std::string().swap(fields_.text);
    std::exchange(batch_, {});
  }

  [[nodiscard]] engine::footprint footprint_of(const engine::plan& run) const override {
    const auto pipeline = static_cast<double>(run.pipeline);
    if (run.url.is_raw()) return {.shared = static_cast<double>(run.message_size)};
    // Each connection masks its own copy.
    if (run.url.is_websocket()) return {.per_request = run.body ? static_cast<double>(run.body->size()) : 0};
    const std::size_t fields = wire::field_lines(run.fields).text.size();
    const std::size_t body = run.body ? run.body->size() : 0;
    const auto copied = [&](std::size_t size) { return size <= spliced_text::usual_copy_limit ? size : 0; };
    engine::footprint use{.shared =
                              pipeline * static_cast<double>(run.url.target.size() + sizeof(wire::request))};
    // Each connection rewrites its requests for a forward proxy.
    if (run.network.proxy && !run.url.secure() && !run.http2)
      use.per_request = static_cast<double>(run.url.target.size() + copied(fields) + copied(body));
    return use;
  }

  /// For an echo server, or a gRPC call.
  std::string message_;
  wire::field_lines fields_;
  wire::request_batch batch_;
};

}  // namespace

std::unique_ptr<engine::workload> make_fixed_workload() { return std::make_unique<fixed_workload>(); }

}  // namespace cowrk::fixed
