#include "workloads/model/calibration.hpp"

#include <cmath>
#include <random>

#include "core/errors.hpp"
#include "secrets/filter.hpp"
#include "text/json_value.hpp"
#include "workloads/model/prompts.hpp"
#include "workloads/model/question.hpp"

namespace cowrk::model {
namespace {

constexpr std::uint64_t few_words = 8;
/// A longer prompt would tell no more, and may take a slow server minutes.
constexpr std::uint64_t longest_trial = 2000;

class calibrator {
 public:
  calibrator(const engine::plan& run, const model_options& options, body_form& form,
             const workloads::running_count& prompt_numbers)
      : run_(run),
        options_(options),
        form_(form),
        numbers_(prompt_numbers),
        seed_(options.has_own_seed ? run.seed : std::random_device()()) {}

  prompt_scale measure() {
    server_answer first = send(few_words);
    while ((first.status == 400 || first.status == 422) && form_.make_plainer(first.body))
      first = send(few_words);
    double base = count_in(first);
    // Some servers state their usage only in an answer that is not streamed.
    if (base == 0) {
      is_unstreamed_ = true;
      base = send(few_words).usage.input.value_or(0);
    }
    if (base == 0) return {};

    // The first trial must fit even if each word has several tokens.
    const auto longest =
        static_cast<double>(std::min(options_.input.high + options_.shared_prefix, longest_trial));
    const auto words = static_cast<std::uint64_t>(std::clamp(longest / 6, 3.0 * few_words, 100.0));
    prompt_scale scale = fitted(base, words, count_in(send(words)));
    if (scale.tokens_a_word <= 0) return {};
    if (const std::uint64_t more = scale.words_for(longest - scale.first_overhead); more > 2 * words) {
      const double counted = count_in(send(more));
      if (counted < 0.75 * longest) {
        fail(
            "the server counted {} tokens in a prompt of about {}, so it cuts prompts short; give it a "
            "longer "
            "context, or lower --input-tokens",
            counted, longest);
      }
      scale = fitted(base, more, counted);
    }
    if (options_.turns > 1)
      scale.later_overhead = count_in(send(few_words, true)) - base - 2 * few_words * scale.tokens_a_word;
    return scale;
  }

 private:
  static prompt_scale fitted(double base, std::uint64_t words, double counted) {
    const double slope = (counted - base) / static_cast<double>(words - few_words);
    return {.tokens_a_word = slope, .first_overhead = base - slope * few_words, .is_measured = true};
  }

  /// Zero if the answer states none.
  static double count_in(const server_answer& answer) {
    if (!answer.cause.empty()) fail("a trial request before the run failed with {}", answer.complaint());
    return answer.usage.input.value_or(0);
  }

  /// With `has_history`, a reply and a second prompt of as many words follow the first.
  server_answer send(std::uint64_t words, bool has_history = false) {
    const body_form form = is_unstreamed_ ? form_.unstreamed() : form_;
    std::string body = form.opening();
    append_prompt(body, words, numbers_.take(run_.shard), seed_);
    if (has_history) {
      std::string reply;
      append_prompt(reply, words, numbers_.take(run_.shard), seed_);
      form.append_reply(body, reply);
      append_prompt(body, words, numbers_.take(run_.shard), seed_);
    }
    form.append_closing(body, api_at(run_.url.target).least_output);
    return ask_model(run_, body);
  }

  const engine::plan& run_;
  const model_options& options_;
  body_form& form_;
  const workloads::running_count& numbers_;
  std::uint64_t seed_;
  bool is_unstreamed_ = false;
};

}  // namespace

std::uint64_t prompt_scale::words_for(double tokens) const {
  return static_cast<std::uint64_t>(std::max(std::round(tokens / tokens_a_word), 1.0));
}

std::string find_model(const engine::plan& run) {
  const server_answer listing = fetch_page(run, models_target(run.url.target));
  if (!listing.cause.empty())
    fail("give --model, since asking the server for its models failed with {}", listing.complaint());
  detail::json_document document;
  document.parse(listing.body);
  const json_value whole(document);
  std::vector<std::string> names;
  whole["data"].for_each_item([&](json_value entry) {
    // One that has a parent is an adapter.
    if (!entry["parent"]) names.push_back(entry["id"].string());
  });
  if (names.empty())
    whole["models"].for_each_item([&](json_value entry) { names.push_back(entry["name"].string()); });
  std::erase(names, "");
  if (names.empty()) fail("give --model, since the server lists no model");
  if (names.size() == 1) return names.front();

  constexpr std::size_t most_named = 8;
  const std::size_t count = names.size();
  names.resize(std::min(count, most_named));
  for (std::string& name : names) name = quote(secrets::without_any_secret(name));
  fail("the server has {} models; choose one with --model: {}{}", count, join(names, ", "),
       count > most_named ? ", ..." : "");
}

prompt_scale calibrate(const engine::plan& run, const model_options& options, body_form& form,
                       const workloads::running_count& prompt_numbers) {
  const prompt_scale scale = calibrator(run, options, form, prompt_numbers).measure();
  // No tokenizer is like that, and the prompts would fill the memory.
  if (scale.tokens_a_word < 0.1)
    fail("the server counts only {:.2g} tokens for a word, so no prompt can be sized by its count",
         scale.tokens_a_word);
  const double shortest = scale.first_overhead + scale.tokens_a_word;
  if (shortest > 1.05 * static_cast<double>(options.input.low)) {
    fail(
        "--input-tokens: the server counts {:.0f} tokens for a prompt of one word, with its template; ask "
        "for at "
        "least as many",
        shortest);
  }
  return scale;
}

}  // namespace cowrk::model
