#include "client/stream_meter.hpp"
#include <cmath>

namespace cowrk::client {
namespace {

using metrics::tally;

struct series_timings {
  metrics::timing first;
  metrics::timing gap;
};

constexpr series_timings of_events{&tally::first_event, &tally::event_gap};
constexpr series_timings of_tokens{&tally::ttft, &tally::itl};

void add_to(event_series& series, series_timings timings, const stream_account& books, time_point now,
            std::optional<duration> gap) {
  if (series.count++ == 0) {
    books.of_request.time_stream(timings.first, books.step, now - books.start);
    series.first = now;
  }
  if (gap) {
    books.of_now.time_stream(timings.gap, books.step, *gap);
    series.longest_gap = std::max(series.longest_gap, *gap);
  }
  series.last = now;
}

/// For a stream that has stated no usage yet.
token_reckoning tokens_so_far(const stream_meter& meter, const metrics::recorder& books) {
  const auto outputs = static_cast<double>(std::max<std::uint64_t>(books.ended_outputs, 1));
  return meter.model.estimate(std::max(books.ended_tokens / outputs, 1.0));
}

/// Those of `tokens` that came after the warm-up.
std::uint64_t counted_part(std::uint64_t tokens, const stream_meter& meter) {
  return tokens - (meter.tokens.count > 0 ? tokens * meter.uncounted_outputs / meter.tokens.count : 0);
}

void add_lengths(const wire::model_usage& usage, const token_reckoning& tokens, metrics::run_result& totals) {
  totals.output_length.record(tokens.made);
  if (usage.input) totals.input_length.record(*usage.input);
  if (usage.cached) totals.cached_length.record(*usage.cached);
}

}  // namespace

void stream_account::add_event(stream_meter& meter, time_point now) const {
  of_now.count(step, [](tally& figures) { ++figures.events; });
  add_to(meter.events, of_events, *this, now,
         meter.events.count > 0 ? std::optional(now - meter.events.last) : std::nullopt);
}

void stream_account::add_output(stream_meter& meter, time_point now, std::optional<duration> gap) const {
  of_now.count(step, [](tally& figures) { ++figures.output_events; });
  add_to(meter.tokens, of_tokens, *this, now, gap);
}

void stream_account::add_ended(const stream_meter& meter, const std::optional<token_reckoning>& tokens,
                               time_point end) const {
  // A server must not look quick by leaving its slow answers empty.
  if (meter.events.count == 0) of_request.time_stream(of_events.first, step, end - start);
  if (tokens && meter.tokens.count == 0) of_request.time_stream(of_tokens.first, step, end - start);
  if ((tokens ? meter.tokens : meter.events).count == 0)
    of_request.count(step, [](tally& figures) { ++figures.empty_streams; });
  if (!tokens) return;

  using enum token_reckoning::source;
  const wire::model_usage& usage = meter.model.usage;
  of_request.ended_tokens += tokens->shown;
  of_request.ended_outputs += meter.tokens.count;
  of_request.count(step, [&](tally& figures) {
    figures.output_tokens += counted_part(tokens->made, meter);
    figures.streams_without_usage += tokens->counted_by == events_for_lack_of_usage ? 1 : 0;
    figures.streams_with_wrong_usage += tokens->counted_by == events_against_usage ? 1 : 0;
    figures.streams_with_guessed_tpot += tokens->is_guess && tokens->per_token ? 1 : 0;
    // Otherwise its prompt was read in the warm-up.
    if (meter.uncounted_outputs > 0) return;
    figures.input_tokens += usage.input.value_or(0);
    figures.cached_tokens += usage.cached.value_or(0);
  });
  add_lengths(usage, *tokens, of_request.totals);
  of_request.totals.answers_s += to_seconds(end - start);
  if (tokens->per_token) of_request.time_stream(&tally::tpot, step, *tokens->per_token);
}

void stream_account::add_tokens_so_far(const stream_meter& meter) const {
  const token_reckoning tokens = tokens_so_far(meter, of_request);
  of_request.count(step, [&](tally& figures) { figures.output_tokens += counted_part(tokens.made, meter); });
  if (!tokens.per_token) return;
  // One stall among its first tokens will weigh little in the end, so only the least that it can come to
  // counts.
  const auto answers =
      static_cast<double>(std::max<std::uint64_t>(of_request.totals.output_length.count(), 1));
  const double share_made = tokens.shown / std::max(of_request.ended_tokens / answers, tokens.shown);
  of_request.note_stream_wait(&tally::tpot, step, from_seconds(to_seconds(*tokens.per_token) * share_made),
                              false);
}

void stream_account::add_waits(const stream_meter& meter, bool has_tokens, time_point end,
                               bool timed_out) const {
  const auto add = [&](const event_series& series, series_timings timings) {
    const bool has_begun = series.count > 0;
    of_request.note_stream_wait(has_begun ? timings.gap : timings.first, step,
                                end - (has_begun ? series.last : start), timed_out);
  };
  add(meter.events, of_events);
  if (has_tokens) add(meter.tokens, of_tokens);
}

bool stream_account::meets(const goodput_limits& limits, const stream_meter& meter,
                           const std::optional<token_reckoning>& tokens, time_point end) const {
  duration per_token = tokens ? tokens->per_token.value_or(duration()) : duration();
  duration longest_gap = meter.tokens.longest_gap;
  // Tokens that all came at once may have taken the whole time.
  if (tokens && !tokens->per_token && tokens->shown > 1) {
    per_token = (meter.tokens.last - start) / std::llround(tokens->shown);
    longest_gap = std::max(longest_gap, per_token);
  }
  const auto began_within = [&](const event_series& series, duration limit) {
    return series.count > 0 ? series.first - start <= limit : limit == duration::max();
  };
  return end - start <= limits.latency && began_within(meter.events, limits.first_event) &&
         began_within(meter.tokens, limits.ttft) && meter.events.longest_gap <= limits.event_gap &&
         longest_gap <= limits.itl && per_token <= limits.tpot;
}

bool stream_account::has_missed(const goodput_limits& limits, const stream_meter& meter,
                                time_point now) const {
  const auto is_over = [&](const event_series& series, duration first, duration gap) {
    if (series.count == 0) return now - start > first;
    return series.first - start > first || std::max(series.longest_gap, now - series.last) > gap;
  };
  return now - start > limits.latency || is_over(meter.events, limits.first_event, limits.event_gap) ||
         is_over(meter.tokens, limits.ttft, limits.itl) ||
         tokens_so_far(meter, of_request).per_token.value_or(duration()) > limits.tpot;
}

}  // namespace cowrk::client
