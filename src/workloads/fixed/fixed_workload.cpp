#include "workloads/fixed/fixed_workload.hpp"

#include "engine/request_loop.hpp"
#include "engine/worker.hpp"
#include "wire/request_writer.hpp"

namespace cowrk::fixed {
namespace {

/// Every user sends the same batch, so it can afford more copies than usual for the sake of a single send.
constexpr std::size_t most_copied = std::size_t{1} << 20U;

class fixed_requests final : public engine::request_loop {
 public:
  fixed_requests(engine::worker& owner, const wire::request_batch& batch)
      : request_loop(owner), batch_(batch) {}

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
    batch_.text.copy_limit = std::max<std::size_t>(most_copied / run.pipeline, 256);
    if (run.url.is_http()) {
      add_requests(run);
    } else {
      message_ = echo_message(run);
      for (std::size_t i = 0; i < run.pipeline; ++i) wire::add_message(batch_, message_);
    }
    return workload::begin(run);
  }

  void add_requests(const engine::plan& run) {
    const wire::field_lines fields(run.fields_for(run.url));
    for (std::size_t i = 0; i < run.pipeline; ++i) {
      wire::request_writer writer(batch_, run.method);
      writer.end_target(run.url.target);
      writer.text() += fields.text;
      writer.note_fields(fields.traits);
      if (run.body) {
        writer.finish(*run.body);
      } else {
        writer.finish();
      }
    }
  }

  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return std::make_unique<fixed_requests>(owner, batch_);
  }

  std::string message_;
  wire::request_batch batch_;
};

}  // namespace

std::unique_ptr<engine::workload> make_fixed_workload() { return std::make_unique<fixed_workload>(); }

}  // namespace cowrk::fixed
