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

void add_to(event_series& series, series_timings timings, const stream_account& books, time_point now) {
  if (series.count++ == 0) {
    books.of_request.time_stream(timings.first, books.step, now - books.start);
    series.first = now;
  } else {
    books.of_now.time_stream(timings.gap, books.step, now - series.last);
    series.longest_gap = std::max(series.longest_gap, now - series.last);
  }
  series.last = now;
}

std::uint64_t token_count(const stream_meter& meter) {
  return meter.output_tokens.value_or(meter.tokens.count);
}

std::optional<duration> time_per_token(const stream_meter& meter) {
  if (meter.tokens.count < 2 || token_count(meter) < 2) return std::nullopt;
  return (meter.tokens.last - meter.tokens.first) / static_cast<std::int64_t>(token_count(meter) - 1);
}

double tokens_per_event(const metrics::recorder& books) {
  if (books.ended_output_events == 0) return 1;
  return std::max(static_cast<double>(books.ended_tokens) / static_cast<double>(books.ended_output_events),
                  1.0);
}

/// An estimate for a stream that has stated no usage yet. A single gap is too little to go by.
std::optional<duration> time_per_token_so_far(const stream_meter& meter, const metrics::recorder& books) {
  if (meter.tokens.count < 3) return std::nullopt;
  const double gaps = static_cast<double>(meter.tokens.count) * tokens_per_event(books) - 1;
  return from_seconds(to_seconds(meter.tokens.last - meter.tokens.first) / gaps);
}

}  // namespace

void stream_account::add_event(stream_meter& meter, time_point now, bool has_token) const {
  of_now.count(step, [](tally& figures) { ++figures.events; });
  add_to(meter.events, of_events, *this, now);
  if (has_token) add_to(meter.tokens, of_tokens, *this, now);
}

bool stream_account::add_ended(const stream_meter& meter, bool has_tokens, time_point end) const {
  // A server must not look quick by leaving its slow answers empty.
  if (meter.events.count == 0) of_request.time_stream(of_events.first, step, end - start);
  if (has_tokens && meter.tokens.count == 0) of_request.time_stream(of_tokens.first, step, end - start);
  const std::uint64_t count = has_tokens ? meter.tokens.count : meter.events.count;
  if (count == 0) of_request.count(step, [](tally& figures) { ++figures.empty_streams; });
  if (!has_tokens) return count > 0;

  const std::uint64_t tokens = token_count(meter);
  of_request.ended_tokens += count > 0 ? tokens : 0;
  of_request.ended_output_events += count;
  of_request.count(step, [&](tally& figures) {
    figures.output_tokens += tokens - (count > 0 ? tokens * meter.uncounted_outputs / count : 0);
    figures.streams_without_usage += meter.output_tokens ? 0 : 1;
  });
  if (const std::optional<duration> each = time_per_token(meter))
    of_request.time_stream(&tally::tpot, step, *each);
  return count > 0;
}

void stream_account::add_tokens_so_far(const stream_meter& meter) const {
  const auto events = static_cast<double>(meter.tokens.count - meter.uncounted_outputs);
  const auto tokens = static_cast<std::uint64_t>(std::llround(events * tokens_per_event(of_request)));
  of_request.count(step, [&](tally& figures) { figures.output_tokens += tokens; });
  if (const std::optional<duration> each = time_per_token_so_far(meter, of_request))
    of_request.note_stream_wait(&tally::tpot, step, *each, false);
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

bool stream_account::meets(const goodput_limits& limits, const stream_meter& meter, time_point end) const {
  const auto began_within = [&](const event_series& series, duration limit) {
    return series.count > 0 ? series.first - start <= limit : limit == duration::max();
  };
  return end - start <= limits.latency && began_within(meter.events, limits.first_event) &&
         began_within(meter.tokens, limits.ttft) && meter.events.longest_gap <= limits.event_gap &&
         meter.tokens.longest_gap <= limits.itl && time_per_token(meter).value_or(duration()) <= limits.tpot;
}

bool stream_account::has_missed(const goodput_limits& limits, const stream_meter& meter,
                                time_point now) const {
  const auto is_over = [&](const event_series& series, duration first, duration gap) {
    if (series.count == 0) return now - start > first;
    return series.first - start > first || std::max(series.longest_gap, now - series.last) > gap;
  };
  return now - start > limits.latency || is_over(meter.events, limits.first_event, limits.event_gap) ||
         is_over(meter.tokens, limits.ttft, limits.itl) ||
         time_per_token_so_far(meter, of_request).value_or(duration()) > limits.tpot;
}

}  // namespace cowrk::client
