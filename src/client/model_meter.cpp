#include "client/model_meter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cowrk::client {
namespace {

/// Outputs that follow the first within this time were held back somewhere, and came with it.
constexpr duration burst = std::chrono::milliseconds(1);
/// No model is so fast that its events are closer than this.
constexpr duration shortest_gap = std::chrono::microseconds(50);
/// Hidden tokens may have been made at up to this many times the pace that was seen.
constexpr double fastest_hidden_pace = 4;

std::optional<duration> divided(duration time, double tokens) {
  if (tokens <= 0) return std::nullopt;
  return duration(std::llround(static_cast<double>(time.count()) / tokens));
}

/// Now and then an event is no token of its own, as when it only names a tool.
bool is_too_few(std::uint64_t tokens, std::uint64_t events) { return tokens < events - events / 10; }

}  // namespace

void model_meter::output_sum::add(const wire::text_size& more, std::uint64_t empties_before) {
  ++events;
  empties += empties_before;
  size += more;
}

model_meter::choice* model_meter::find(std::uint32_t index) {
  if (!std::exchange(first_.is_known, true)) first_.index = index;
  if (first_.index == index) return &first_;
  const auto place = std::ranges::lower_bound(others_, index, {}, &choice::index);
  if (place != others_.end() && place->index == index) return &*place;
  return choices() < most_choices ? &*others_.insert(place, {.index = index}) : nullptr;
}

result<std::optional<duration>> model_meter::add(const wire::choice_step& step, time_point now) {
  choice* const own = find(step.index);
  if (own == nullptr) return error("llm_too_many_choices");
  own->has_finished = own->has_finished || step.finishes;
  own->empties += step.is_empty_token ? 1 : 0;
  if (!step.has_output()) return std::optional<duration>();

  const std::optional<duration> gap = own->last != never ? std::optional(now - own->last) : std::nullopt;
  const std::uint64_t empties = std::exchange(own->empties, 0);
  own->first = std::min(own->first, now);
  const auto add_to = [&](pace& outputs, const wire::text_size& size, time_point since) {
    outputs.total.add(size, empties);
    if (now - since < burst) return;
    outputs.timed.add(size, empties);
    outputs.time += now - own->last;
  };
  if (step.reasoning.room > 0 && !answer_) answer_ = std::make_unique<pace>(all_);
  wire::text_size both = step.answer;
  add_to(all_, both += step.reasoning, own->first);
  if (step.reasoning.room > 0) own->answers_since = never;
  if (step.answer.room > 0) own->answers_since = std::min(own->answers_since, now);
  if (step.answer.room > 0 && answer_) add_to(*answer_, step.answer, own->answers_since);
  arrivals_ += !gap || *gap >= 4 * shortest_gap ? 1 : 0;
  own->last = now;
  return gap;
}

bool model_meter::has_finished() const noexcept {
  return first_.has_finished && std::ranges::all_of(others_, &choice::has_finished);
}

/// Each event held one token. Any others go to the empty tokens outside the time, then to those within it,
/// and then to the events by the room that they have.
token_reckoning model_meter::share_out(std::uint64_t tokens, const pace& among, duration idle,
                                       double tokens_a_piece) const {
  const output_sum& total = among.total;
  const output_sum& timed = among.timed;
  const auto reckoning = [&](double shown, double in_time) {
    return token_reckoning{.shown = shown, .per_token = divided(among.time, in_time)};
  };
  const auto events = static_cast<double>(total.events);
  const auto timed_events = static_cast<double>(timed.events);
  if (tokens < total.events && !is_too_few(tokens, total.events))
    return reckoning(static_cast<double>(tokens), timed_events * static_cast<double>(tokens) / events);

  std::uint64_t untimed_empties = total.empties - timed.empties + first_.empties;
  for (const choice& each : others_) untimed_empties += each.empties;
  const std::uint64_t extra = tokens - std::min(tokens, total.events + untimed_empties);
  // The token that ends a choice is counted, and never shown.
  if (extra <= choices()) return reckoning(events, timed_events);
  const std::uint64_t empties = std::min(extra, timed.empties);
  const std::uint64_t in_events = total.events + extra - empties;

  const auto pieces = static_cast<double>(total.size.pieces);
  token_reckoning at_least = reckoning(pieces, static_cast<double>(timed.size.pieces));
  if (in_events > total.size.room + choices()) return at_least;
  // If a server sent several tokens at a time, many of its events would hold several pieces.
  const bool is_token_by_token = total.events >= 4 && total.size.pieces <= total.events + total.events / 8;
  const double likely = std::max(is_token_by_token ? pieces : static_cast<double>(total.size.likely_room()),
                                 1.25 * tokens_a_piece * pieces);
  const double beyond = static_cast<double>(in_events) - pieces;
  const bool had_time_to_hide = at_least.per_token && beyond * to_seconds(*at_least.per_token) / 2 <=
                                                          to_seconds(idle) * static_cast<double>(choices());
  if (static_cast<double>(in_events) > likely && had_time_to_hide) {
    at_least.is_guess = beyond > pieces / 20;
    return at_least;
  }

  // From one token for each event, over one for each piece, to all that there is room for.
  const bool fills_pieces = in_events > total.size.pieces;
  const auto least = [&](const output_sum& of) {
    return static_cast<double>(fills_pieces ? of.size.pieces : of.events);
  };
  const auto most = [&](const output_sum& of) {
    return static_cast<double>(fills_pieces ? of.size.room : of.size.pieces);
  };
  const double filled = std::min(
      (static_cast<double>(in_events) - least(total)) / std::max(most(total) - least(total), 1.0), 1.0);
  const auto held_by = [&](const output_sum& of) { return least(of) + filled * (most(of) - least(of)); };
  token_reckoning found = reckoning(held_by(total), held_by(timed) + static_cast<double>(empties));
  if (at_least.per_token && !had_time_to_hide) {
    found.proven_tokens = in_events;
    found.proven_pieces = total.size.pieces;
  }
  return found;
}

bool model_meter::was_held_back(duration whole) const {
  // A network spreads what a proxy lets go over a few round trips. Speculative decoding makes smaller clumps.
  const bool came_in_clumps = arrivals_ <= 8 && 12 * arrivals_ <= all_.total.events;
  return (came_in_clumps && 10 * all_.time < whole) || all_.time < shortest_gap * all_.timed.events;
}

bool model_meter::had_time_for(std::uint64_t tokens, std::uint64_t of_answer, const token_reckoning& seen,
                               duration whole) const {
  const double time_s = to_seconds(whole) * static_cast<double>(choices());
  const std::uint64_t shown = all_.total.size.room + all_.total.empties + first_.empties;
  // No pace is known for reasoning, or for an answer that came at once, so these rule out only the absurd.
  constexpr double most_a_second = 100'000;
  constexpr double always_possible = 1000;
  if (static_cast<double>(tokens) > static_cast<double>(shown) + always_possible + most_a_second * time_s)
    return false;
  return of_answer <= shown ||
         static_cast<double>(of_answer) * to_seconds(seen.per_token.value_or(duration())) <=
             fastest_hidden_pace * time_s;
}

token_reckoning model_meter::reckon(duration whole, double tokens_a_piece) const {
  using enum token_reckoning::source;
  const std::uint64_t events = all_.total.events;
  const std::uint64_t answer_events = answer().total.events;
  const std::uint64_t stated = usage.output.value_or(0);
  const std::uint64_t reasoning = usage.reasoning.value_or(0);
  // Some servers count the reasoning beside the output, and not within it. The answer's events tell which.
  const bool is_beside = reasoning > stated || (is_too_few(stated - reasoning, answer_events) &&
                                                stated < answer_events + reasoning / 2);
  const std::uint64_t of_answer = is_beside ? stated : stated - reasoning;
  const duration idle = whole - all_.time / choices();

  // Reasoning with many more tokens than its text is hidden, or only summed up.
  const std::uint64_t reasoning_pieces = all_.total.size.pieces - answer().total.size.pieces;
  const std::uint64_t reasoning_events = events - answer_events;
  token_reckoning found;
  if (reasoning <= reasoning_pieces + reasoning_pieces / 4) {
    found = share_out(of_answer + reasoning, all_, idle, tokens_a_piece);
  } else {
    // The stated reasoning explains the wait.
    found = share_out(of_answer, answer(), duration());
    found.shown += static_cast<double>(reasoning_events);
    if (!found.per_token) found.per_token = divided(all_.time, static_cast<double>(all_.timed.size.pieces));
  }
  if (was_held_back(whole)) found.per_token.reset();

  found.made = of_answer + reasoning;
  if (!usage.output || is_too_few(found.made, events) || !had_time_for(found.made, of_answer, found, whole)) {
    found.made = static_cast<std::uint64_t>(std::llround(found.shown));
    found.counted_by = usage.output ? events_against_usage : events_for_lack_of_usage;
  }
  return found;
}

token_reckoning model_meter::estimate(double tokens_per_event) const {
  const auto tokens =
      static_cast<std::uint64_t>(std::llround(static_cast<double>(all_.total.events) * tokens_per_event));
  const std::uint64_t held = std::min(tokens, all_.total.size.room);
  token_reckoning found = share_out(held, all_, duration());
  found.made = held;
  // A single gap is too little to go by.
  if (all_.timed.events < 2) found.per_token.reset();
  return found;
}

}  // namespace cowrk::client
