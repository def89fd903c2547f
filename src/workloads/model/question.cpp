#include "workloads/model/question.hpp"

#include "core/errors.hpp"
#include "engine/request_loop.hpp"
#include "engine/run.hpp"
#include "engine/worker.hpp"
#include "secrets/filter.hpp"
#include "wire/request_writer.hpp"
#include "wire/response_buffer.hpp"

namespace cowrk::model {
namespace {

struct question {
  wire::request_batch batch;
  client::model_reply reply;
  server_answer answer;
};

class answer_keeper final : public client::response_sinks, private wire::response_buffer {
 public:
  explicit answer_keeper(server_answer& answer) : answer_(answer) {}

 private:
  wire::response_sink& at(std::size_t /*position*/) override { return *this; }
  void on_end() override {
    answer_.status = status;
    answer_.body = std::move(body);
  }

  server_answer& answer_;
};

class asker final : public engine::request_loop {
 public:
  asker(engine::worker& owner, question& asked) : request_loop(owner), asked_(asked) {
    follows_batches_ = true;
  }

 private:
  const wire::request_batch& next_batch(std::unique_ptr<wire::request_batch>& /*own*/,
                                        std::size_t /*wanted*/) override {
    return asked_.batch;
  }
  std::unique_ptr<client::response_sinks> make_sinks() override {
    return std::make_unique<answer_keeper>(asked_.answer);
  }
  void before_batch(const wire::request_batch& /*batch*/, client::request_tracker& tracker) override {
    tracker.retries_connect = false;
    tracker.reply = &asked_.reply;
  }

  question& asked_;
};

class question_workload final : public engine::workload {
 public:
  question asked;

 private:
  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return std::make_unique<asker>(owner, asked);
  }
  [[nodiscard]] bool connects_ahead(const engine::plan& /*run*/) const override { return false; }
};

engine::plan plan_for_one_request(const engine::plan& run) {
  engine::plan alone = run.for_one_user();
  alone.requests = 1;
  // A short --timeout is for the run, and a server may first have to load its model.
  alone.timeout = std::max<duration>(run.timeout, std::chrono::seconds(10));
  // That limits only silence, which a server's comments can break for ever.
  alone.length = 3 * alone.timeout;
  alone.abort_on_timeout = true;
  alone.expected = {};
  alone.log = nullptr;
  alone.trace = client::tracing::off;
  // One request is not worth attaching to an interface.
  if (alone.executor.kind == io::executor_kind::xdp) alone.executor.kind = io::executor_kind::poll;
  return alone;
}

/// A run of its own, whose figures are dropped.
server_answer ask(const engine::plan& alone, std::string_view target, std::optional<std::string_view> body) {
  question_workload work;
  wire::request_writer writer(work.asked.batch, body ? alone.method : "GET");
  writer.end_target(target);
  for (const auto& [name, value] : alone.fields_for(alone.url)) {
    // The answer is kept as it comes.
    if (equals_ignoring_case(name, "accept-encoding")) continue;
    if (body || !equals_any_ignoring_case(name, {"accept", "content-type", "content-length"}))
      writer.add_field(name, value);
  }
  body ? writer.finish(*body) : writer.finish();

  engine::run_observer quiet;
  const engine::run_outcome outcome = engine::run(alone, work, quiet);
  fail_if_interrupted();
  if (!outcome.failure.empty()) throw setup_error(outcome.failure);
  const metrics::run_result& result = outcome.result;
  server_answer answer = std::move(work.asked.answer);
  answer.usage = work.asked.reply.usage;
  if (result.outcomes[metrics::outcome::good] > result.good_streams) return answer;
  answer.cause =
      result.errors.causes.empty() ? "no whole answer in time" : result.errors.causes.begin()->first;
  if (answer.status >= 300) answer.cause = fmt::format("status {}", answer.status);
  if (answer.body.empty() && !result.failures.empty()) answer.body = result.failures.front().body;
  return answer;
}

}  // namespace

std::string server_answer::complaint() const {
  constexpr std::size_t longest_citation = 400;
  const std::string said = secrets::mask_reply(trim(body).substr(0, metrics::failure_sample::body_size));
  return said.empty() ? cause
                      : fmt::format("{}: {}", cause, printable(valid_utf8(said.substr(0, longest_citation))));
}

server_answer fetch_page(const engine::plan& run, std::string_view target) {
  engine::plan alone = plan_for_one_request(run);
  alone.replies = {};
  return ask(alone, target, std::nullopt);
}

server_answer ask_model(const engine::plan& run, std::string_view body) {
  return ask(plan_for_one_request(run), run.url.target, body);
}

}  // namespace cowrk::model
