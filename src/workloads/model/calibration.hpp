#pragma once

#include "engine/plan.hpp"
#include "workloads/model/body_form.hpp"
#include "workloads/numbering.hpp"

namespace cowrk::model {

/// How the server counts the tokens of our prompts.
struct prompt_scale {
  double tokens_a_word = 1;
  /// What it adds around a conversation's first prompt, and around each later one with the reply before it.
  double first_overhead = 0;
  double later_overhead = 0;
  /// False if it states no count, so that these are guesses.
  bool is_measured = false;

  /// The words that come to so many tokens. There is always one.
  [[nodiscard]] std::uint64_t words_for(double tokens) const;
};

/// The one model that the plan's server lists. Throws a setup_error.
std::string find_model(const engine::plan& run);

/// Sends a few short requests, and leaves out of `form` what the server refuses. Throws a setup_error if it
/// does not answer them, or cannot have prompts of that length.
prompt_scale calibrate(const engine::plan& run, const model_options& options, body_form& form,
                       const workloads::running_count& prompt_numbers);

}  // namespace cowrk::model
