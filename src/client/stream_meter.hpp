#pragma once

#include <optional>

#include "client/model_meter.hpp"
#include "client/options.hpp"
#include "metrics/recorder.hpp"

namespace cowrk::client {

inline metrics::awaited first_awaited(const reply_format& replies) {
  if (replies.are == reply_kind::model_events) return metrics::awaited::token;
  return replies.has_events() ? metrics::awaited::event : metrics::awaited::response;
}

/// When the events of one stream came, or those of them that had tokens.
struct event_series {
  std::uint64_t count = 0;
  time_point first;
  time_point last;
  duration longest_gap{};
};

/// What is known of one response that is a stream.
struct stream_meter {
  /// When its latest byte came; `never` until it has opened.
  time_point heard_at = never;
  unsigned status = 0;
  /// Its server is known to close an HTTP/1.1 connection after it, without saying so.
  bool ends_connection = false;
  event_series events;
  /// A model's outputs, of all its choices. A gap is between two of the same choice.
  event_series tokens;
  model_meter model;
  /// How many of `tokens` came during the warm-up.
  std::uint64_t uncounted_outputs = 0;
  /// What the stream would be blamed for if it ended now.
  error unmet;

  [[nodiscard]] bool is_open() const noexcept { return heard_at != never; }
};

/// Where one request's stream figures go, and when its clock started.
struct stream_account {
  metrics::recorder& of_request;
  /// Events and gaps count by the clock, since a stream may outlast the warm-up.
  metrics::recorder& of_now;
  metrics::step_and_group step;
  time_point start;

  void add_event(stream_meter& meter, time_point now) const;
  /// For a model's output. `gap` is from the last one of its choice, if there was one.
  void add_output(stream_meter& meter, time_point now, std::optional<duration> gap) const;
  /// For a stream that has succeeded. Only a model's has `tokens`.
  void add_ended(const stream_meter& meter, const std::optional<token_reckoning>& tokens,
                 time_point end) const;
  /// For a model's stream that is alive when the run ends.
  void add_tokens_so_far(const stream_meter& meter) const;
  /// For a stream that ends, or is left, while it waits for an event.
  void add_waits(const stream_meter& meter, bool has_tokens, time_point end, bool timed_out) const;
  [[nodiscard]] bool meets(const goodput_limits& limits, const stream_meter& meter,
                           const std::optional<token_reckoning>& tokens, time_point end) const;
  /// Whether a stream that is still open is over a limit already.
  [[nodiscard]] bool has_missed(const goodput_limits& limits, const stream_meter& meter,
                                time_point now) const;
};

}  // namespace cowrk::client
