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

/// So many words show the mean of all, whichever of them a tokenizer splits.
constexpr std::uint64_t typical_words = 400;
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
        seed_(options.has_own_seed ? run.seed : std::random_device()()),
        most_output_(api_at(run.url.target).least_output) {}

  prompt_scale measure() {
    const double base = count_one_word();
    if (base == 0) return {};
    // This must fit even if each word has several tokens.
    const auto longest =
        static_cast<double>(std::min(options_.input.high + options_.shared_prefix, longest_trial));
    const auto few = static_cast<std::uint64_t>(std::clamp(longest / 6, 8.0, 100.0));
    prompt_scale scale = fitted(base, few, count_in(send(few)));
    if (scale.tokens_a_word <= 0) return {};

    const std::uint64_t needed = scale.words_for(longest - scale.first_overhead);
    const std::uint64_t words = std::max(needed, typical_words);
    const double expected = scale.first_overhead + scale.tokens_a_word * static_cast<double>(words);
    const server_answer answer = send(words);
    // The server need not take more than the run will send.
    const double counted = words == needed ? count_in(answer) : answer.usage.input.value_or(0);
    if (counted >= 0.75 * expected) {
      scale = fitted(base, words, counted);
    } else if (words == needed) {
      fail(
          "the server counted {} tokens in a prompt of about {:.0f}, so it cuts prompts short; give it a "
          "longer context, or lower --input-tokens",
          counted, expected);
    }
    if (options_.turns > 1) scale.later_overhead = count_in(send(1, true)) - base - 2 * scale.tokens_a_word;
    return scale;
  }

 private:
  /// Also finds a form of the body that the server takes. Zero if it states no count.
  double count_one_word() {
    server_answer answer = send(1);
    // A member of the user's, such as min_tokens, may rule out a trial's short answer.
    const auto allows_more = [&] {
      const std::uint64_t asked = form_.output().value_or(token_range()).low;
      return std::exchange(most_output_, std::max(most_output_, asked)) < asked;
    };
    while ((answer.status == 400 || answer.status == 422) &&
           (form_.heed(answer.body) || allows_more() || form_.make_plainer()))
      answer = send(1);
    if (const double count = count_in(answer); count > 0) return count;
    // Some servers state their usage only in an answer that is not streamed.
    is_unstreamed_ = true;
    return send(1).usage.input.value_or(0);
  }

  static prompt_scale fitted(double base, std::uint64_t words, double counted) {
    const double slope = (counted - base) / static_cast<double>(words - 1);
    return {.tokens_a_word = slope, .first_overhead = base - slope, .is_measured = true};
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
    form.append_closing(body, most_output_);
    return ask_model(run_, body);
  }

  const engine::plan& run_;
  const model_options& options_;
  body_form& form_;
  const workloads::running_count& numbers_;
  std::uint64_t seed_;
  std::uint64_t most_output_;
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
        "for at least as many",
        shortest);
  }
  return scale;
}

}  // namespace cowrk::model
