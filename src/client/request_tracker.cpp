#include "client/request_tracker.hpp"

#include "client/trace.hpp"
#include "wire/grpc/reply.hpp"
#include "wire/model/model_event.hpp"
#include "wire/redirects.hpp"

namespace cowrk::client {

request_tracker::request_tracker(context& thread)
    : abort_on_timeout(thread.options.abort_on_timeout),
      retries_connect(!thread.options.tries_once()),
      paced_(thread.ledger.paced()),
      whole_batch_latency_(thread.options.batch_latency),
      follows_each_(thread.options.log != nullptr || thread.options.groups.by != grouping::key::none),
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
  lag_us_ = permit.lag_us;
  lots_.draw(thread_.lots(), count);
  opened_at_ = thread_.loop.woke_at();
  deadline_ = never;
  failure_ = miss_ = {};
  renewal_status_ = 0;
  if (slots_.size() != count) slots_.resize(count);
  std::fill(slots_.begin(), slots_.end(), slot{});
  unended_ = count;
  if (has_events_) {
    streams_->meters.clear();
    streams_->meters.resize(count);
  }
  if (redirect_) begin_redirects();
  for (std::size_t i = 0; i < std::min(permit.already_timed_out, count); ++i) {
    slots_[i].timed_out = true;
    ++recorder_->totals.hanging;
    recorder_->attribute_timeouts(request(i).step);
  }
  if (permit.counted) thread_.ledger.take_quota(count);
  lightly_loaded_ = paced_ && 2 * thread_.ledger.open_batches() < thread_.users;
  thread_.ledger.batch_opened(*this, opened_at_);
  if (thread_.options.trace == tracing::exchanges && count > 0) [[unlikely]]
    print_trace("> ", joined(requests.bytes(0, count)));
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory throws, and that ends the program.
void request_tracker::close() noexcept {
  if (recorder_ == nullptr) return;
  if (unended_ > 0 && !thread_.ledger.is_closed()) count_open_requests(thread_.loop.now());
  if (holds_heads_) release_heads();
  recorder_ = nullptr;
  thread_.ledger.batch_closed(thread_.loop.woke_at());
}

void request_tracker::count_open_requests(time_point end) {
  if (recorder_ == nullptr) return;
  const bool is_held_up = waits_for_decoding();
  for (std::size_t i = 0; i < size(); ++i) {
    if (slots_[i].state == phase::ended) continue;
    slot before = slots_[i];
    const std::size_t unended = unended_;
    count_open_request(i, end, is_held_up);
    // Its channel may still report on it, to the recorder that nobody reads.
    before.head = slots_[i].head;
    slots_[i] = before;
    unended_ = unended;
  }
  recorder_ = &thread_.ledger.recorder(false);
}

void request_tracker::count_open_request(std::size_t index, time_point end, bool is_held_up) {
  const slot& each = slots_[index];
  const step_index step = request(index).step;
  const bool is_overdue = !is_held_up && end - timed_from(index) >= timeout_;
  if (is_overdue) time_out(index);
  // In a closed loop, the wait for a connection or a stream is in no figure unless it times out.
  const bool is_arrival = clock_start(each) != never || each.timed_out;
  if (!each.was_sent && is_arrival) count_unsent(index);
  if (each.was_sent && each.state != phase::redirected)
    recorder_->count(step, [](metrics::tally& tally) { ++tally.requests.unfinished; });
  if (is_streaming(index) && !is_overdue) {
    count_live_stream(index, end, is_held_up);
    return;
  }
  if (!is_held_up)
    recorder_->note_open(
        step, std::max(each.first_sent != never ? each.first_sent : opened_at_, heard_at(index)), end);
  if (!is_arrival) return;

  const last_word last{0, error(each.was_sent ? "unfinished" : "unsent")};
  if (each.timed_out) {
    record_unanswered(index, end);
  } else if (!is_held_up) {
    keep_waiting(index, last, end);
    note_stream_waits(index, end, false);
    note_doom(index, end);
  }
  settle(index, 1, ending::waiting, last, end);
}

void request_tracker::adopt_from_warmup(time_point now) {
  ledger& books = thread_.ledger;
  // A response that the warm-up has counted cannot be counted again.
  if (recorder_ != &books.recorder(false) || is_redirected()) return;
  // Nor can one that has come in the warm-up, and only waits to be decoded.
  if (!is_one_stream() && waits_for_decoding()) return;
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
    if (each.was_sent)
      recorder_->count(request(i).step, [](metrics::tally& tally) { ++tally.requests.sent; });
    if (now - timed_from(i) >= timeout_) time_out(i);
  }
}

void request_tracker::count_unsent(std::size_t index) {
  recorder_->count(request(index).step, [](metrics::tally& tally) { ++tally.requests.unsent; });
}

/// An arrival counts for the server that it first goes to, wherever that redirects it.
void request_tracker::count_elsewhere(const route& to, std::size_t first, std::size_t last) {
  for (std::size_t i = first; i < last; ++i) {
    if (slots_[i].first_sent == never) recorder_->totals.count_elsewhere(to.elsewhere, 1);
  }
}

void request_tracker::record_unanswered(std::size_t index, time_point now) {
  const slot& each = slots_[index];
  recorder_->unanswered_latency(request(index).step, now - waiting_since(each));
  if (paced_ && each.first_sent != never) record_service_time(now - each.first_sent, 1);
  note_stream_waits(index, now, true);
  keep_timed(index, 1, {0, errors::timeout}, never, now);
}

void request_tracker::respond_with_care(std::size_t index, unsigned status, time_point first_byte,
                                        time_point now, std::size_t count, error miss) {
  if (miss == wire::llm_unfinished && is_streaming(index)) {
    fail(index, error_kind::read, miss, now);
    return;
  }
  count_responses(index, status, count);
  if (takes_as_renewal(status, now)) note_renewal(status);
  if (is_renewal()) {
    COWRK_ASSERT(size() == 1);
    recorder_->count(request(index).step, [](metrics::tally& tally) { ++tally.requests.renewals; });
    slots_[index].state = phase::ended;
    unended_ = 0;
    return;
  }
  if (redirect_ && wire::is_redirect(status) && !redirect_->location.empty()) {
    COWRK_ASSERT(count == 1);
    slots_[index].state = phase::redirected;
    redirect_->first_byte = first_byte;
    redirect_->answered_at = now;
    redirect_->is_pending = true;
    return;
  }
  if (status >= 300 && !miss && !expected(index).accepts(status)) miss = wire::status_cause(status);
  judge_answer(index, status, now, count, miss);
  record_answer_times(index, count, {status, miss_, true}, first_byte, now);
}

void request_tracker::judge_answer(std::size_t index, unsigned status, time_point now, std::size_t count,
                                   error miss) {
  const slot& first = slots_[index];
  const step_index step = request(index).step;
  const bool late = first.timed_out || now - timed_from(index) >= timeout_;
  for (std::size_t i = index; late && i < index + count; ++i) time_out(i);
  if (miss && first.is_wrong && miss == failure_) {
    recorder_->count_error(step, error_kind::read, miss);
  } else if (miss) {
    const bool is_status = status >= 400 && !expected(index).accepts(status);
    recorder_->count_other_error(
        step, is_status ? &metrics::error_counts::status : &metrics::error_counts::expectation,
        expected(index).any() || !is_status ? miss : error{}, count);
  } else if (late) {
    recorder_->count(step, [&](metrics::tally& tally) { tally.requests.late += count; });
  }
  if (is_streaming(index))
    thread_.recorder_now().outages.note_quiet_stream(quiet_since(index), now, timeout_);
  if (is_streaming(index) && !miss) end_stream(index, now);

  // A request that is late only because it was sent late says nothing against the server.
  const bool was_slow = now - std::max(first.first_sent, heard_at(index)) >= timeout_;
  if (!was_slow && !miss) {
    note_good_response(index, now);
  } else if (count > 1 || was_slow) {
    recorder_->outages.note_failure(first.first_sent, now);
  } else {
    recorder_->outages.note_bad_status(first.first_sent, now);
  }
  miss_ = !miss && late ? errors::timeout : miss;
  settle(index, count, miss ? ending::wrong_answer : ending::right_answer, {status, miss_, true}, now);
}

void request_tracker::note_outcome(std::size_t index, std::size_t count, ending how, const last_word& last,
                                   time_point now) {
  const metrics::outcome which = metrics::outcome_of(how, slots_[index].timed_out);
  if (which == metrics::outcome::good && replies() == reply_kind::grpc)
    recorder_->count(parts_of(index), [&](metrics::tally& tally) { tally.good_calls += count; });
  for (std::size_t i = index; follows_each_ && i < index + count; ++i) {
    if (recorder_->groups) settle_in_group(i, how, last, now);
    if (thread_.options.log != nullptr) log(i, which, last, now);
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
  recorder_->count_timeouts(request(index).step);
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
  COWRK_ASSERT(each.was_sent);
  if (is_past_grpc_deadline(index, now)) {
    kind = error_kind::timeout;
    cause = errors::timeout;
  }
  failure_ = cause;
  recorder_->count(request(index).step, [](metrics::tally& tally) { ++tally.requests.failed; });
  if (replies() == reply_kind::grpc) count_grpc_status(index, wire::grpc_status_after(cause));
  if (kind != error_kind::timeout) {
    recorder_->count_error(request(index).step, kind, cause);
    note_error(index, cause);
  }
  if (kind == error_kind::timeout || now - timed_from(index) >= timeout_) time_out(index);
  if (each.timed_out) record_unanswered(index, now);
  recorder_->outages.note_failure(each.first_sent, now);
  const unsigned status = each.is_wrong && is_streaming(index) ? meter(index).status : 0;
  settle(index, 1, each.is_wrong ? ending::wrong_answer : ending::lost, {status, cause}, now);
}

void request_tracker::requeue(std::size_t index) {
  COWRK_ASSERT(slots_[index].state == phase::sent);
  slots_[index].state = phase::queued;
  thread_.heads.release(slots_[index].head);
}

void request_tracker::abandon() {
  if (is_redirected()) open_hop(*batch_);
  for (std::size_t i = 0; i < size(); ++i) {
    if (slots_[i].state != phase::sent) continue;
    if (is_streaming(i) && replies() != reply_kind::grpc) {
      respond(i, meter(i).status, never, thread_.loop.now(), 1, meter(i).unmet);
    } else {
      fail(i, error_kind::timeout, errors::timeout, thread_.loop.now());
    }
  }
  if (first_queued() < size()) time_out_queued();
}

void request_tracker::time_out_queued() {
  const time_point now = thread_.loop.now();
  for (std::size_t i = 0; i < size(); ++i) {
    if (!is_queued(i)) continue;
    time_out(i);
    if (slots_[i].was_sent) {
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
    if (slots_[i].was_sent) {
      fail(i, error_kind::read, errors::connection_closed, now);
      continue;
    }
    count_unsent(i);
    if (clock_start(slots_[i]) != never && now - clock_start(slots_[i]) >= timeout_) time_out(i);
    if (slots_[i].timed_out) {
      record_unanswered(i, now);
    } else {
      recorder_->count(request(i).step, [](metrics::tally& tally) { ++tally.requests.unreached; });
    }
    settle(i, 1, ending::lost, {0, cause}, now);
  }
  failure_ = cause;
}

}  // namespace cowrk::client
