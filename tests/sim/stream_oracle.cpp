#include "sim/stream_oracle.hpp"

namespace cowrk::sim {
namespace {

using metrics::tally;

/// Events or tokens, and their two timings.
struct series {
  bool (*includes)(piece);
  metrics::timing first;
  metrics::timing gap;
};

constexpr series of_events{is_event, &tally::first_event, &tally::event_gap};
constexpr series of_tokens{[](piece what) { return what == piece::token; }, &tally::ttft, &tally::itl};

/// Returns how many of them the stream had.
std::size_t add_series(const series& of, const history& past, const arrival_view& view, tally& to,
                       books& into) {
  std::size_t count = 0;
  time_point last = view.start();
  for (const heard_piece& next : view.request.pieces) {
    if (!of.includes(next.what)) continue;
    const bool is_first = count++ == 0;
    if (next.at >= (is_first ? view.joined : past.counting_from))
      (to.*(is_first ? of.first : of.gap)).record(to_microseconds(next.at - last));
    last = next.at;
  }
  if (!view.is_counted() || !view.outcome) return count;
  const metrics::timing awaited = count == 0 ? of.first : of.gap;
  if (view.is_answered()) {
    if (count == 0 && !view.is_wrong && view.request.has(piece::head))
      (to.*of.first).record(to_microseconds(view.end - last));
  } else if (view.is_open() || view.timed_out) {
    into.add_wait(to, awaited, view.end - last, view.timed_out && !view.is_alive);
  }
  return count;
}

}  // namespace

void add_stream(const trial& what, const history& past, const arrival_view& view, books& into) {
  const request_history& request = view.request;
  for (tally* to : into.tallies_of(request)) {
    for (const heard_piece& next : request.pieces)
      to->events += is_event(next.what) && next.at >= past.counting_from ? 1 : 0;
    std::size_t count = add_series(of_events, past, view, *to, into);
    if (what.has_tokens()) count = add_series(of_tokens, past, view, *to, into);
    if (!view.is_counted()) continue;
    if (view.is_answered() && !view.is_wrong && request.has(piece::head) && count == 0) ++to->empty_streams;
    if (!view.is_alive) continue;
    ++to->requests.streaming;
    to->requests.unmet += what.expects_value && !request.has(piece::right_value) ? 1 : 0;
    to->good_streams += view.outcome == metrics::outcome::good ? 1 : 0;
  }
}

void finish_streams(books& all) {
  for (const metrics::timing timing : {of_events.first, of_events.gap, of_tokens.first, of_tokens.gap}) {
    const metrics::histogram& seen = all.run.*timing;
    if (seen.count() > 0) all.enter_long_waits(timing, seen.percentile(99) + 1000);
  }
}

}  // namespace cowrk::sim
