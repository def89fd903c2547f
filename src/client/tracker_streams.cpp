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

void request_tracker::note_sign_of_life(std::size_t index, time_point now) {
  metrics::recorder& books = thread_.recorder_now();
  books.tail.silences.note_input(now);
  books.outages.note_quiet_stream(quiet_since(index), now, timeout_);
  books.good_response(request(index).step, now);
  if (books.groups) books.groups->good_response(group_of(index), now);
}

void request_tracker::note_event(std::size_t index, time_point now) {
  note_sign_of_life(index, now);
  account(index).add_event(meter(index), now);
}

error request_tracker::note_model_event(std::size_t index, time_point now, const wire::model_event& seen) {
  stream_meter& own = meter(index);
  const stream_account books = account(index);
  books.add_event(own, now);
  if (seen.usage != wire::model_usage()) own.model.usage.update(seen.usage);
  for (const wire::choice_step& step : seen.choices) {
    const result<std::optional<duration>> gap = own.model.add(step, now);
    if (!gap) return gap.error();
    if (!step.has_output()) continue;
    note_sign_of_life(index, now);
    books.add_output(own, now, *gap);
    if (own.tokens.count == 1) note_unmet(index, own.unmet, now);
    if (reply == nullptr || !reply->keeps_text || step.index != 0) continue;
    if (reply->text.size() + step.text.size() > wire::max_message_size) return wire::message_too_large;
    reply->text += step.text;
  }
  return {};
}

void request_tracker::note_unmet(std::size_t index, error unmet, time_point now) {
  meter(index).unmet = unmet;
  duration& slowest = thread_.ledger.counted().slowest_to_meet;
  if (!is_unmet(index)) slowest = std::max(slowest, now - slots_[index].first_sent);
}

/// For one that has ended with a right answer.
void request_tracker::end_stream(std::size_t index, time_point now) {
  const stream_meter& seen = meter(index);
  const stream_account books = account(index);
  std::optional<token_reckoning> tokens;
  if (replies() == reply_kind::model_events) {
    // What the warm-up has shown of the tokenizer holds for the run too.
    metrics::recorder& known = thread_.ledger.counted();
    tokens = seen.model.reckon(now - slots_[index].first_sent,
                               static_cast<double>(known.proven_tokens) /
                                   static_cast<double>(std::max<std::uint64_t>(known.proven_pieces, 1)));
    known.proven_tokens += tokens->proven_tokens;
    known.proven_pieces += tokens->proven_pieces;
  }
  books.add_ended(seen, tokens, now);
  if (tokens && reply != nullptr) {
    reply->is_whole = true;
    reply->usage = seen.model.usage;
    reply->tokens_a_choice = static_cast<double>(tokens->made) / static_cast<double>(seen.model.choices());
  }
  if (tokens && seen.tokens.count == 0) return;
  const std::optional<goodput_limits>& limits = thread_.options.goodput;
  if (limits && !slots_[index].timed_out && books.meets(*limits, seen, tokens, now))
    recorder_->count(parts_of(index), [](metrics::tally& tally) { ++tally.good_requests; });
}

/// For one that is alive at the end. If it `is_held_up`, it may have failed in what is still to be decoded.
void request_tracker::count_live_stream(std::size_t index, time_point end, bool is_held_up) {
  slot& each = slots_[index];
  const stream_meter& seen = meter(index);
  const bool is_met = !is_held_up && !is_unmet(index);
  // Only the streams that have met their expectations can tell how long that may take.
  if (!is_met && !is_held_up && end - each.first_sent >= recorder_->slowest_to_meet + timeout_)
    time_out(index);
  if (replies() == reply_kind::model_events) account(index).add_tokens_so_far(seen);
  recorder_->count(parts_of(index), [&](metrics::tally& tally) {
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
    recorder_->count(parts_of(index), [](metrics::tally& tally) { ++tally.doomed_requests; });
}

void request_tracker::note_stream_waits(std::size_t index, time_point end, bool timed_out) {
  if (has_events_)
    account(index).add_waits(meter(index), replies() == reply_kind::model_events, end, timed_out);
}

}  // namespace cowrk::client
