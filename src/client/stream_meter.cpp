#include "client/stream_meter.hpp"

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
  if (meter.tokens.count == 0 || token_count(meter) < 2) return std::nullopt;
  return (meter.tokens.last - meter.tokens.first) / static_cast<std::int64_t>(token_count(meter) - 1);
}

}  // namespace

void stream_account::add_event(stream_meter& meter, time_point now, bool has_token) const {
  of_now.count(step, [](tally& figures) { ++figures.events; });
  of_now.good_response(step, now);
  add_to(meter.events, of_events, *this, now);
  if (has_token) add_to(meter.tokens, of_tokens, *this, now);
}

void stream_account::add_tokens(const stream_meter& meter) const {
  of_request.count(step, [&](tally& figures) {
    figures.output_tokens += token_count(meter);
    figures.streams_without_usage += meter.output_tokens ? 0 : 1;
  });
  if (const std::optional<duration> each = time_per_token(meter))
    of_request.time_stream(&tally::tpot, step, *each);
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

}  // namespace cowrk::client
