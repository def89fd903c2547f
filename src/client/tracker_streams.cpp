// The tracker's rules for responses that are streams.

#include "client/request_tracker.hpp"

namespace cowrk::client {

void request_tracker::hear(std::size_t index, time_point now) {
  if (now - timed_from(index) >= timeout_) time_out(index);
  meter(index).heard_at = now;
  if (replies() == reply_kind::model_events) thread_.ledger.counted().has_asked_for_tokens = true;
  // Moved on now, so that the executor does not have to look for passed deadlines all the time.
  if (size() == 1 && replies() != reply_kind::grpc) expire(now);
}

time_point request_tracker::quiet_since(std::size_t index) const noexcept {
  const stream_meter& seen = streams_->meters[index];
  return std::max(slots_[index].first_sent,
                  (replies() == reply_kind::model_events ? seen.tokens : seen.events).last);
}

void request_tracker::note_event(std::size_t index, time_point now, bool has_token) {
  if (has_token || replies() != reply_kind::model_events) {
    metrics::recorder& books = thread_.recorder_now();
    books.outages.note_quiet_stream(quiet_since(index), now, timeout_);
    books.good_response(request(index).step, now);
  }
  account(index).add_event(meter(index), now, has_token);
  if (has_token && meter(index).tokens.count == 1) note_unmet(index, meter(index).unmet, now);
}

void request_tracker::note_unmet(std::size_t index, error unmet, time_point now) {
  meter(index).unmet = unmet;
  duration& slowest = thread_.ledger.counted().slowest_to_meet;
  if (!is_unmet(index)) slowest = std::max(slowest, now - slots_[index].first_sent);
}

/// For one that has ended with a right answer.
void request_tracker::end_stream(std::size_t index, time_point now) {
  const bool has_tokens = replies() == reply_kind::model_events;
  if (!account(index).add_ended(meter(index), has_tokens, now) && has_tokens) return;
  const std::optional<goodput_limits>& limits = thread_.options.goodput;
  if (limits && !slots_[index].timed_out && account(index).meets(*limits, meter(index), now))
    recorder_->count(request(index).step, [](metrics::tally& tally) { ++tally.good_requests; });
}

/// For one that is alive at the end. If it `is_held_up`, it may have failed in what is still to be decoded.
void request_tracker::count_live_stream(std::size_t index, time_point end, bool is_held_up) {
  slot& each = slots_[index];
  const step_index step = request(index).step;
  const stream_meter& seen = meter(index);
  const bool is_met = !is_held_up && !is_unmet(index);
  // Only the streams that have met their expectations can tell how long that may take.
  if (!is_met && !is_held_up && end - each.first_sent >= recorder_->slowest_to_meet + timeout_)
    time_out(index);
  if (replies() == reply_kind::model_events) account(index).add_tokens_so_far(seen);
  recorder_->count(step, [&](metrics::tally& tally) {
    ++tally.requests.streaming;
    tally.requests.unmet += seen.unmet ? 1 : 0;
    tally.good_streams += is_met && !each.timed_out ? 1 : 0;
  });
  if (!each.timed_out) note_doom(index, end);
  note_stream_waits(index, end, false);
  recorder_->outages.note_quiet_stream(quiet_since(index), end, timeout_);
  settle(index, 1, is_met ? ending::right_answer : ending::waiting,
         {is_met ? seen.status : 0, error("unfinished")}, end);
}

void request_tracker::note_doom(std::size_t index, time_point end) {
  const std::optional<goodput_limits>& limits = thread_.options.goodput;
  if (has_events_ && limits && account(index).has_missed(*limits, meter(index), end))
    recorder_->count(request(index).step, [](metrics::tally& tally) { ++tally.doomed_requests; });
}

void request_tracker::note_stream_waits(std::size_t index, time_point end, bool timed_out) {
  if (has_events_)
    account(index).add_waits(meter(index), replies() == reply_kind::model_events, end, timed_out);
}

}  // namespace cowrk::client
