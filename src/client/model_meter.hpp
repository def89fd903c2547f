#pragma once

#include <memory>
#include <vector>

#include "core/clock.hpp"
#include "wire/model/model_event.hpp"

namespace cowrk::client {

/// How many tokens an answer had, and how fast they came.
struct token_reckoning {
  enum class source : std::uint8_t { stated_usage, events_for_lack_of_usage, events_against_usage };

  /// With the hidden ones.
  std::uint64_t made = 0;
  source counted_by = source::stated_usage;
  /// Those that the events held.
  double shown = 0;
  /// Empty if no token was seen to follow another.
  std::optional<duration> per_token;
  /// Some were taken to be hidden, although the events could have held them.
  bool is_guess = false;
  /// If there was no time for hidden tokens: those in the events, and the pieces of their text.
  std::uint64_t proven_tokens = 0;
  std::uint64_t proven_pieces = 0;
};

/// Follows the choices of one answer. It sets what their events held against the usage that the server
/// states, so that `tpot` divides a time only by the tokens that were made in it.
class model_meter {
 public:
  static constexpr std::size_t most_choices = 1024;

  /// Gives the gap to that choice's last output, if the step has output and is not its first.
  result<std::optional<duration>> add(const wire::choice_step& step, time_point now);

  /// Whether there was a choice, and each has had a finish reason.
  [[nodiscard]] bool has_finished() const noexcept;
  [[nodiscard]] std::size_t choices() const noexcept { return 1 + others_.size(); }
  /// For an answer that has ended, `whole` after its request was sent. `tokens_a_piece` is what other answers
  /// have proven, or zero.
  [[nodiscard]] token_reckoning reckon(duration whole, double tokens_a_piece) const;
  /// For one that is still open, from how many tokens the events of others held.
  [[nodiscard]] token_reckoning estimate(double tokens_per_event) const;

  wire::model_usage usage;

 private:
  struct output_sum {
    std::uint64_t events = 0;
    /// The empty tokens before them.
    std::uint64_t empties = 0;
    wire::text_size size;

    void add(const wire::text_size& more, std::uint64_t empties_before);
  };

  /// Some of an answer's outputs.
  struct pace {
    output_sum total;
    /// Those that were made in `time`. The first of a run were made before anything could be seen.
    output_sum timed;
    duration time{};
  };

  struct choice {
    std::uint32_t index = 0;
    /// Since its last output.
    std::uint32_t empties = 0;
    time_point first = never;
    time_point last = never;
    /// When it last went from reasoning to answering, or began with that. `never` while it reasons.
    time_point answers_since = never;
    bool is_known = false;
    bool has_finished = false;
  };

  /// Null if there are too many.
  choice* find(std::uint32_t index);
  /// `idle` is the time outside that of `among`, in which hidden tokens could have been made.
  [[nodiscard]] token_reckoning share_out(std::uint64_t tokens, const pace& among, duration idle,
                                          double tokens_a_piece = 0) const;
  /// Whether the outputs were held back somewhere and then let go, so that their gaps say nothing.
  [[nodiscard]] bool was_held_back(duration whole) const;
  /// Whether the server could have made so many tokens, of which `of_answer` are no reasoning.
  [[nodiscard]] bool had_time_for(std::uint64_t tokens, std::uint64_t of_answer, const token_reckoning& seen,
                                  duration whole) const;

  /// Without reasoning.
  [[nodiscard]] const pace& answer() const noexcept { return answer_ ? *answer_ : all_; }

  choice first_;
  pace all_;
  /// The outputs that came apart from the one before.
  std::uint64_t arrivals_ = 0;
  /// Null until there is reasoning, since thousands of streams may be open.
  std::unique_ptr<pace> answer_;
  /// In the order of their indexes.
  std::vector<choice> others_;
};

}  // namespace cowrk::client
