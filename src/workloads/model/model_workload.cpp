#include "workloads/model/model_workload.hpp"

#include <cmath>
#include <mutex>
#include <unordered_map>

#include "engine/request_loop.hpp"
#include "engine/worker.hpp"
#include "wire/request_writer.hpp"
#include "workloads/model/calibration.hpp"
#include "workloads/model/prompts.hpp"

namespace cowrk::model {
namespace {

/// How far a length may be from the one that was asked for.
constexpr double tolerance = 0.05;
/// The shared prefix is the prompt of a number that no request gets.
constexpr std::uint64_t prefix_number = UINT64_MAX;

/// All that the threads need to write requests.
struct prompt_recipe {
  model_options options;
  body_form form;
  workloads::running_count numbers{"prompts"};
  prompt_scale scale;
  wire::field_lines fields;
  /// What every body starts with. It ends with the shared prefix.
  std::string opening;
};

/// Has a run go on until at least as many answers have ended as are open, unless nearly all requests fail.
class overtime_rule {
 public:
  void note_start() noexcept { ++open_; }
  void note_end(bool is_whole, bool is_counted) noexcept {
    --open_;
    if (is_counted) ++(is_whole ? whole_ : failed_);
  }
  /// The first thread to ask decides for all.
  bool grants(std::size_t nth) {
    const std::lock_guard lock(mutex_);
    if (nth == decisions_.size()) decisions_.push_back(whole_ < open_ && failed_ < 10 * open_);
    return decisions_.at(nth);
  }

 private:
  std::atomic<std::uint64_t> open_ = 0;
  std::atomic<std::uint64_t> whole_ = 0;
  std::atomic<std::uint64_t> failed_ = 0;
  std::mutex mutex_;
  std::vector<bool> decisions_;
};

struct conversation {
  /// The body between its opening and its closing.
  std::string text;
  std::uint64_t turns = 0;
  /// The input tokens of its last turn, as the server stated them.
  std::uint64_t counted = 0;
};

class conversing_users final : public engine::request_loop {
 public:
  conversing_users(engine::worker& owner, const prompt_recipe& recipe, overtime_rule& overtime)
      : request_loop(owner), recipe_(recipe), overtime_(overtime) {
    follows_batches_ = true;
  }

 private:
  /// What one user has out.
  struct turn {
    conversation talk;
    std::uint64_t input_tokens = 0;
    std::uint64_t output_tokens = 0;
    client::model_reply reply;
  };

  const wire::request_batch& next_batch(std::unique_ptr<wire::request_batch>& own,
                                        std::size_t /*wanted*/) override {
    wire::request_batch& batch = emptied(own);
    turn& next = turns_[&batch];
    // Under a rate, any free user takes the next turn. Otherwise idle users would each begin a conversation.
    if (!waiting_.empty()) {
      next.talk = std::move(waiting_.front());
      waiting_.pop_front();
    }
    add_prompt(next);

    body_.clear();
    body_.share(recipe_.opening);
    body_.share(next.talk.text);
    recipe_.form.append_closing(body_.own, next.output_tokens);
    wire::request_writer writer(batch, owner_.plan().method);
    writer.end_target(owner_.plan().url.target);
    writer.text() += recipe_.fields.text;
    writer.note_fields(recipe_.fields.traits);
    writer.finish(body_);
    // The batch has a copy of a short one.
    if (!next.reply.keeps_text && next.talk.text.size() <= body_.copy_limit)
      std::string().swap(next.talk.text);
    return batch;
  }

  void add_prompt(turn& next) const {
    const std::uint64_t number = recipe_.numbers.take(owner_.plan().shard);
    random_source random(owner_.plan().seed, {number, 3});
    const auto draw = [&](token_range range) {
      return static_cast<std::uint64_t>(
          random.between(static_cast<std::int64_t>(range.low), static_cast<std::int64_t>(range.high)));
    };
    next.input_tokens = draw(recipe_.options.input);
    next.output_tokens = draw(recipe_.form.output().value_or(token_range()));
    const prompt_scale& scale = recipe_.scale;
    const double overhead = next.talk.turns++ == 0 ? scale.first_overhead : scale.later_overhead;
    append_prompt(next.talk.text, scale.words_for(static_cast<double>(next.input_tokens) - overhead), number,
                  owner_.plan().seed);
    next.reply = {.keeps_text = next.talk.turns < recipe_.options.turns};
  }

  void before_batch(const wire::request_batch& batch, client::request_tracker& tracker) override {
    tracker.reply = &turns_.at(&batch).reply;
    overtime_.note_start();
  }

  void after_batch(const wire::request_batch& batch, client::request_tracker& tracker) override {
    turn& ended = turns_.at(&batch);
    overtime_.note_end(ended.reply.is_whole, owner_.context().past_warmup());
    if (ended.reply.is_whole) judge_lengths(ended, tracker.recorder().totals);
    conversation talk = std::exchange(ended.talk, {});
    // Without a reply it cannot go on.
    if (!ended.reply.is_whole || !ended.reply.keeps_text) return;
    talk.counted = ended.reply.usage.input.value_or(0);
    recipe_.form.append_reply(talk.text, ended.reply.text);
    waiting_.push_back(std::move(talk));
  }

  void judge_lengths(const turn& ended, metrics::run_result& totals) const {
    const client::model_reply& reply = ended.reply;
    if (ended.talk.turns == recipe_.options.turns) ++totals.whole_conversations;
    if (reply.tokens_a_choice < (1 - tolerance) * static_cast<double>(ended.output_tokens))
      ++totals.short_answers;
    if (!reply.usage.input) return;
    const auto asked = static_cast<double>(ended.input_tokens);
    if (ended.talk.turns > 1) {
      // Only the server knows how many tokens the last reply comes to, so this one can only be too short.
      if (*reply.usage.input < static_cast<double>(ended.talk.counted) + (1 - tolerance) * asked)
        ++totals.off_length_prompts;
      return;
    }
    const auto prefix = static_cast<double>(recipe_.options.shared_prefix);
    if (std::abs(*reply.usage.input / (prefix + asked) - 1) > tolerance) ++totals.off_length_prompts;
    // A few tokens may match by chance.
    const double own = std::max(asked - recipe_.scale.first_overhead, 8.0);
    if (reply.usage.cached.value_or(0) > *reply.usage.input - own / 2) ++totals.cached_prompts;
  }

  /// Other shards could not be told.
  bool wants_overtime(std::size_t nth) override {
    return owner_.plan().shard.count == 1 && overtime_.grants(nth);
  }

  void complete(metrics::run_result& result) override {
    const model_options& options = recipe_.options;
    const token_range output = recipe_.form.output().value_or(token_range());
    result.asked_min_input = options.input.low;
    result.asked_max_input = options.input.high;
    result.asked_min_output = output.low;
    result.asked_max_output = output.high;
    result.asked_prefix = options.shared_prefix;
    result.asked_turns = options.turns;
    if (!recipe_.scale.is_measured) {
      result.warnings.emplace_back(
          "the server does not say how many tokens a prompt has, so each word of the prompts was taken for "
          "one");
    }
  }

  const prompt_recipe& recipe_;
  overtime_rule& overtime_;
  std::unordered_map<const wire::request_batch*, turn> turns_;
  /// Those that have had a reply, and have turns left.
  std::deque<conversation> waiting_;
  spliced_text body_;
};

class model_workload final : public engine::workload {
 public:
  explicit model_workload(prompt_recipe recipe) : recipe_(std::move(recipe)) {}

 private:
  std::vector<client::route> begin(const engine::plan& run) override {
    overtime_ = std::make_unique<overtime_rule>();
    return workload::begin(run);
  }

  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return std::make_unique<conversing_users>(owner, recipe_, *overtime_);
  }

  [[nodiscard]] engine::footprint footprint_of(const engine::plan& /*run*/) const override {
    const token_range input = recipe_.options.input;
    const std::uint64_t words = recipe_.scale.words_for(static_cast<double>(input.low + input.high) / 2);
    return {.per_request = static_cast<double>(words * bytes_a_word * recipe_.options.turns)};
  }

  prompt_recipe recipe_;
  std::unique_ptr<overtime_rule> overtime_;
};

}  // namespace

std::unique_ptr<engine::workload> make_model_workload(const engine::plan& run, model_options& options) {
  prompt_recipe recipe{options, body_form(api_at(run.url.target), options, run.body ? *run.body : "")};
  if (!recipe.form.has_model()) recipe.form.set_model(options.name = find_model(run));
  recipe.scale = calibrate(run, options, recipe.form, recipe.numbers);
  recipe.fields = wire::field_lines(run.fields_for(run.url));
  recipe.opening = recipe.form.opening();
  if (options.shared_prefix > 0) {
    // Without --seed the plan's is not yet drawn, so all shards and runs have the same prefix.
    append_prompt(recipe.opening, recipe.scale.words_for(static_cast<double>(options.shared_prefix)),
                  prefix_number, run.seed);
    recipe.opening += ' ';
  }
  return std::make_unique<model_workload>(std::move(recipe));
}

}  // namespace cowrk::model
