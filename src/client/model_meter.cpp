#include "client/model_meter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cowrk::client {
namespace {

/// Outputs that follow the first within this time were held back somewhere, and came with it.
constexpr duration burst = std::chrono::milliseconds(1);
/// Hidden tokens are believed if the server could have made them at this many times the pace that was seen.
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
  own->last = now;
  return gap;
}

bool model_meter::has_finished() const noexcept {
  return first_.has_finished && std::ranges::all_of(others_, &choice::has_finished);
}

std::uint64_t model_meter::room_in(const output_sum& outputs, const pace& of) {
  // If a server sent prose several tokens at a time, some of its events would hold several words.
  const output_sum& all = of.total;
  const bool is_token_by_token =
      all.size.words == all.events && all.size.plain_words >= std::max<std::uint64_t>(all.events / 3, 4);
  return is_token_by_token ? outputs.events + outputs.size.wide_bytes : outputs.size.room;
}

/// Each event held one token. Any others go to the empty tokens outside the time, then to those within it,
/// and then to the events by the room that they have.
token_reckoning model_meter::share_out(std::uint64_t tokens, const pace& among) const {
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
  const std::uint64_t room = room_in(total, among) - total.events;
  // Then some were hidden, and nothing tells how many.
  if (extra > empties + room + choices())
    return reckoning(static_cast<double>(total.size.words), static_cast<double>(timed.size.words));
  const auto rest = static_cast<double>(std::min(extra - empties, room));
  const double timed_share = static_cast<double>(room_in(timed, among) - timed.events) /
                             static_cast<double>(std::max<std::uint64_t>(room, 1));
  return reckoning(events + rest, timed_events + static_cast<double>(empties) + rest * timed_share);
}

token_reckoning model_meter::reckon(duration whole) const {
  using enum token_reckoning::source;
  const std::uint64_t events = all_.total.events;
  if (!usage.output || is_too_few(*usage.output, answer().total.events)) {
    token_reckoning found = share_out(events, all_);
    found.made = events;
    found.counted_by = usage.output ? events_against_usage : events_for_lack_of_usage;
    return found;
  }

  const std::uint64_t stated = *usage.output;
  const std::uint64_t reasoning = usage.reasoning.value_or(0);
  // Some servers count the reasoning beside the output, and not within it.
  const bool is_beside = reasoning > stated || is_too_few(stated - reasoning, answer().total.events);
  const std::uint64_t of_answer = is_beside ? stated : stated - reasoning;
  // Reasoning that does not come token by token may be hidden, or only a summary.
  const std::uint64_t reasoning_events = events - answer().total.events;
  const bool is_reasoning_shown = reasoning <= reasoning_events + reasoning_events / 10;
  token_reckoning found;
  if (is_reasoning_shown) {
    found = share_out(of_answer + reasoning, all_);
  } else {
    found = share_out(of_answer, answer());
    found.shown += static_cast<double>(reasoning_events);
    if (!found.per_token) found.per_token = divided(all_.time, static_cast<double>(all_.timed.size.words));
  }
  found.made = stated;

  const double time_needed_s =
      static_cast<double>(of_answer) * to_seconds(found.per_token.value_or(duration()));
  const bool is_too_many =
      time_needed_s > fastest_hidden_pace * to_seconds(whole) * static_cast<double>(choices()) &&
      of_answer > room_in(all_.total, all_) + all_.total.empties + first_.empties;
  if (is_too_many || is_too_few(of_answer + reasoning, events)) {
    found.made = static_cast<std::uint64_t>(std::llround(found.shown));
    found.counted_by = events_against_usage;
  }
  return found;
}

token_reckoning model_meter::estimate(double tokens_per_event) const {
  const auto tokens =
      static_cast<std::uint64_t>(std::llround(static_cast<double>(all_.total.events) * tokens_per_event));
  const std::uint64_t held = std::min(tokens, room_in(all_.total, all_));
  token_reckoning found = share_out(held, all_);
  found.made = held;
  // A single gap is too little to go by.
  if (all_.timed.events < 2) found.per_token.reset();
  return found;
}

}  // namespace cowrk::client
