#include "client/request_tracker.hpp"

#include "client/trace.hpp"
#include "wire/events/model_event.hpp"
#include "wire/grpc/reply.hpp"

namespace cowrk::client {

request_tracker::request_tracker(context& thread)
    : abort_on_timeout(thread.options.abort_on_timeout),
      paced_(thread.ledger.paced()),
      whole_batch_latency_(thread.options.batch_latency),
      thread_(thread),
      timeout_(thread.options.timeout) {
  set_format(thread.options.replies);
}

void request_tracker::set_format(const reply_format& replies) {
  has_events_ = replies.has_events();
  if (!streams_ && replies.are != reply_kind::whole) streams_ = std::make_unique<stream_state>();
  if (streams_) streams_->format = replies;
}

void request_tracker::open(const ticket& permit, const wire::request_batch& requests, std::size_t count) {
  COWRK_ASSERT(recorder_ == nullptr && count <= requests.requests.size());
  recorder_ = &thread_.ledger.recorder(permit.counted);
  batch_ = &requests;
  due_ = permit.due;
  opened_at_ = thread_.loop.woke_at();
  deadline_ = never;
  failure_ = {};
  if (slots_.size() != count) slots_.resize(count);
  std::fill(slots_.begin(), slots_.end(), slot{});
  unended_ = count;
  if (has_events_) streams_->meters.assign(count, {});
  for (std::size_t i = 0; i < std::min(permit.already_timed_out, count); ++i) {
    slots_[i].timed_out = true;
    recorder_->attribute_error(request(i).step, error_kind::timeout, errors::timeout);
  }
  if (permit.is_hop) {
    recorder_->count(request(0).step, [](metrics::tally& tally) { ++tally.requests.redirected; });
  } else if (permit.counted) {
    thread_.ledger.take_quota(count);
  }
  lightly_loaded_ = paced_ && 2 * thread_.ledger.open_batches() < thread_.users;
  thread_.ledger.batch_opened(*this, opened_at_);
  if (thread_.options.trace == tracing::exchanges && count > 0) [[unlikely]]
    print_trace("> ", joined(requests.bytes(0, count)));
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory throws, and that ends the program.
void request_tracker::close() noexcept {
  if (recorder_ == nullptr) return;
  if (unended_ > 0 && !thread_.ledger.is_closed()) count_open_requests(thread_.loop.now());
  recorder_ = nullptr;
  thread_.ledger.batch_closed(thread_.loop.woke_at());
}

void request_tracker::count_open_requests(time_point end) {
  if (recorder_ == nullptr) return;
  for (std::size_t i = 0; i < size(); ++i) {
    if (slots_[i].state != phase::ended) count_open_request(i, end);
  }
  recorder_ = &thread_.ledger.recorder(false);
}

void request_tracker::count_open_request(std::size_t index, time_point end) {
  const slot& each = slots_[index];
  const step_index step = request(index).step;
  const bool is_overdue = end - timed_from(index) >= timeout_;
  if (is_overdue) time_out(index);
  // In a closed loop, the wait for a connection or a stream is in no latency unless it times out.
  const bool has_clock = clock_start(each) != never;
  if (each.first_sent != never) {
    recorder_->count(step, [](metrics::tally& tally) { ++tally.requests.unfinished; });
    if (thread_.options.log != nullptr) log(index, 0, error("unfinished"), end);
  } else if (has_clock || each.timed_out) {
    count_unsent(index);
  }
  const std::optional<goodput_limits>& limits = thread_.options.goodput;
  if (has_events_ && limits && has_clock && !each.timed_out &&
      account(index).has_missed(*limits, meter(index), end))
    recorder_->count(step, [](metrics::tally& tally) { ++tally.doomed_requests; });
  if (is_streaming(index) && !is_overdue) {
    if (replies() == reply_kind::model_events) account(index).add_tokens_so_far(meter(index));
    recorder_->count(step, [&](metrics::tally& tally) {
      ++tally.requests.streaming;
      tally.requests.unmet += meter(index).unmet ? 1 : 0;
    });
    note_stream_waits(index, end, false);
    return;
  }
  if (each.timed_out) {
    record_unanswered(index, end);
  } else if (has_clock) {
    recorder_->note_wait(step, end - waiting_since(each));
    note_stream_waits(index, end, false);
  }
  recorder_->note_open(
      step, std::max(each.first_sent != never ? each.first_sent : opened_at_, heard_at(index)), end);
}

void request_tracker::hear(std::size_t index, time_point now) {
  if (now - timed_from(index) >= timeout_) time_out(index);
  meter(index).heard_at = now;
  // Moved on now, so that the executor does not have to look for passed deadlines all the time.
  if (size() == 1 && replies() != reply_kind::grpc) expire(now);
}

bool request_tracker::end_stream(std::size_t index, error miss, time_point now, bool& late, bool& was_slow) {
  if (!is_streaming(index)) return true;
  if (miss == wire::llm_unfinished) {
    fail(index, error_kind::read, miss, now);
    return false;
  }
  was_slow = now - std::max(slots_[index].first_sent, heard_at(index)) >= timeout_;
  late = slots_[index].timed_out || now - timed_from(index) >= timeout_;
  if (miss) return true;
  const bool has_tokens = replies() == reply_kind::model_events;
  if (!account(index).add_ended(meter(index), has_tokens, now) && has_tokens) return true;
  const std::optional<goodput_limits>& limits = thread_.options.goodput;
  if (limits && !late && account(index).meets(*limits, meter(index), now))
    recorder_->count(request(index).step, [](metrics::tally& tally) { ++tally.good_requests; });
  return true;
}

void request_tracker::note_stream_waits(std::size_t index, time_point end, bool timed_out) {
  if (has_events_)
    account(index).add_waits(meter(index), replies() == reply_kind::model_events, end, timed_out);
}

void request_tracker::adopt_from_warmup(time_point now) {
  ledger& books = thread_.ledger;
  if (recorder_ != &books.recorder(false)) return;
  recorder_ = &books.recorder(true);
  books.take_quota(unended_);
  opened_at_ = books.counting_from();
  // A stream would seem faster with a later start.
  const bool keeps_clock = is_one_stream();
  if (keeps_clock) meter(0).uncounted_outputs = meter(0).tokens.count;
  if (due_ != never && !keeps_clock) due_ = books.counting_from();
  for (std::size_t i = 0; i < size(); ++i) {
    slot& each = slots_[i];
    each.timed_out = false;
    if (each.state == phase::ended || each.first_sent == never) continue;
    if (!keeps_clock) each.first_sent = std::max(each.first_sent, books.counting_from());
    recorder_->count(request(i).step, [](metrics::tally& tally) { ++tally.requests.sent; });
    if (now - timed_from(i) >= timeout_) time_out(i);
  }
}

void request_tracker::count_unsent(std::size_t index) {
  recorder_->count(request(index).step, [](metrics::tally& tally) { ++tally.requests.unsent; });
}

void request_tracker::record_unanswered(std::size_t index, time_point now) {
  const slot& each = slots_[index];
  recorder_->unanswered_latency(request(index).step, now - waiting_since(each));
  if (paced_ && each.first_sent != never) record_service_time(now - each.first_sent, 1);
  note_stream_waits(index, now, true);
}

void request_tracker::sample(std::size_t index, error cause, const evidence& seen) {
  using metrics::failure_sample;
  if (!wants_sample(index, cause, !seen.head.empty())) return;
  const step_index step = request(index).step;
  const time_point now = thread_.loop.now();
  failure_sample kept{.step = std::string(thread_.ledger.counted().name_of(step)),
                      .reason = std::string(seen.reason.substr(0, failure_sample::body_size)),
                      .at_s = to_seconds(thread_.since_start(now)),
                      .status = seen.status,
                      .head = std::string(seen.head.substr(0, failure_sample::head_size)),
                      .body = std::string(seen.body.substr(0, failure_sample::body_size))};
  constexpr std::size_t room = failure_sample::head_size + failure_sample::body_size;
  // A message without a head is only filler.
  for (auto pieces = batch_->bytes(index, index + 1); request(index).head_end > 0 && !pieces.done();)
    kept.request += pieces.next().substr(0, room - kept.request.size());
  recorder_->failures.add(step, cause.cause(), std::move(kept), now);
}

void request_tracker::note_error(std::size_t index, error cause) {
  sample(index, cause);
  if (thread_.options.trace == tracing::exchanges) print_trace("! ", cause.cause());
}

void request_tracker::log(std::size_t index, unsigned status, error cause, time_point now,
                          bool was_answered) {
  if (recorder_ != &thread_.ledger.counted()) return;
  log_block& block = thread_.unlogged;
  const auto add = [&](std::string_view part) {
    block.text += part;
    return static_cast<std::uint32_t>(part.size());
  };
  const time_point start = clock_start(slots_[index]);
  const wire::request& sent = request(index);
  block.entries.push_back({thread_.since_start(start), now - start, status, was_answered, cause,
                           add(recorder_->name_of(sent.step)), add(batch_->method(sent)),
                           add(batch_->target(sent))});
  if (block.bytes() >= request_log::block_size) thread_.hand_in_log();
}

void request_tracker::note_bad_response(std::size_t index, unsigned status, error miss, time_point now,
                                        std::size_t count, bool was_slow) {
  const slot& of = slots_[index];
  if (miss) {
    const bool is_status = status >= 400 && !expected(index).accepts(status);
    recorder_->count_other_error(
        request(index).step, is_status ? &metrics::error_counts::status : &metrics::error_counts::expectation,
        expected(index).any() || !is_status ? miss : error{}, count);
  }
  if (count > 1 || was_slow) {
    recorder_->outages.note_failure(of.first_sent, now);
  } else {
    recorder_->outages.note_bad_status(of.first_sent, now);
  }
}

void request_tracker::record_service_time(duration span, std::size_t count) {
  const std::uint64_t microseconds = to_microseconds(span);
  recorder_->totals.uncorrected_latency.record(microseconds, count);
  (lightly_loaded_ ? thread_.ledger.recorder(true).totals.light_load_service
                   : recorder_->totals.heavy_load_service)
      .record(microseconds, count);
}

void request_tracker::time_out(std::size_t index) {
  if (std::exchange(slots_[index].timed_out, true)) return;
  recorder_->count_error(request(index).step, error_kind::timeout, errors::timeout);
  note_error(index, errors::timeout);
}

bool request_tracker::expire(time_point now) {
  bool aborts = false;
  deadline_ = never;
  for (std::size_t i = 0; i < size(); ++i) {
    const slot& each = slots_[i];
    if (each.state != phase::sent) continue;
    if (now - timed_from(i) >= timeout_) time_out(i);
    if (is_to_be_aborted(i, now)) {
      aborts = true;
    } else if (!each.timed_out || abort_on_timeout) {
      const time_point from = each.timed_out ? each.first_sent : clock_start(each);
      deadline_ = std::min(deadline_, std::max(from, heard_at(i)) + timeout_);
    }
  }
  return aborts;
}

void request_tracker::fail(std::size_t index, error_kind kind, error cause, time_point now) {
  slot& each = slots_[index];
  COWRK_ASSERT(each.state != phase::ended && each.first_sent != never);
  if (is_past_grpc_deadline(index, now)) {
    kind = error_kind::timeout;
    cause = errors::timeout;
  }
  each.state = phase::ended;
  --unended_;
  failure_ = cause;
  recorder_->count(request(index).step, [](metrics::tally& tally) { ++tally.requests.failed; });
  if (replies() == reply_kind::grpc) count_grpc_status(index, wire::grpc_status_after(cause));
  if (kind != error_kind::timeout) {
    recorder_->count_error(request(index).step, kind, cause);
    note_error(index, cause);
  }
  if (thread_.options.log != nullptr) log(index, 0, cause, now);
  if (kind == error_kind::timeout || now - timed_from(index) >= timeout_) time_out(index);
  if (each.timed_out) record_unanswered(index, now);
  recorder_->outages.note_failure(each.first_sent, now);
}

void request_tracker::requeue(std::size_t index) {
  COWRK_ASSERT(slots_[index].state == phase::sent);
  slots_[index].state = phase::queued;
}

void request_tracker::abandon() {
  for (std::size_t i = 0; i < size(); ++i) {
    if (slots_[i].state != phase::sent) continue;
    if (is_streaming(i) && replies() != reply_kind::grpc) {
      respond(i, meter(i).status, never, thread_.loop.now(), 1, meter(i).unmet);
    } else {
      fail(i, error_kind::timeout, errors::timeout, thread_.loop.now());
    }
  }
  time_out_queued();
}

void request_tracker::time_out_queued() {
  const time_point now = thread_.loop.now();
  for (std::size_t i = 0; i < size(); ++i) {
    if (!is_queued(i)) continue;
    time_out(i);
    if (slots_[i].first_sent != never) {
      fail(i, error_kind::timeout, errors::timeout, now);
    } else {
      recorder_->outages.note_failure(opened_at_, now);
    }
  }
  give_up(errors::timeout);
}

void request_tracker::give_up(error cause) {
  const time_point now = thread_.loop.now();
  for (std::size_t i = 0; i < size(); ++i) {
    if (!is_queued(i)) continue;
    if (slots_[i].first_sent != never) {
      fail(i, error_kind::read, errors::connection_closed, now);
      continue;
    }
    slots_[i].state = phase::ended;
    --unended_;
    count_unsent(i);
    if (due_ != never && now - due_ >= timeout_) time_out(i);
    if (slots_[i].timed_out) {
      record_unanswered(i, now);
    } else {
      recorder_->count(request(i).step, [](metrics::tally& tally) { ++tally.requests.unreached; });
    }
  }
  failure_ = cause;
}

}  // namespace cowrk::client
