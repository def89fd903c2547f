#pragma once

#include <boost/container/small_vector.hpp>

#include "client/batch_lots.hpp"
#include "client/context.hpp"
#include "client/route.hpp"
#include "client/stream_meter.hpp"
#include "client/tracker_terms.hpp"
#include "core/prefetch.hpp"

namespace cowrk::client {

using metrics::error_kind;
using metrics::no_step;
using metrics::step_index;

/// Follows a batch from its ticket to the end of its last request.
/// Every protocol reports here, so the rules for what is counted, and when, exist once. Each request of the
/// batch is an arrival, and gets its outcome from `settle`.
class request_tracker : public list_link {
 public:
  explicit request_tracker(context& thread);
  request_tracker(const request_tracker&) = delete;
  request_tracker& operator=(const request_tracker&) = delete;
  ~request_tracker() { close(); }

  /// If null, responses are only counted.
  response_sinks* sinks = nullptr;
  /// The scenario's transactions that the batch belongs to, if any.
  const std::vector<std::size_t>* transactions = nullptr;
  /// If set, a model's answer is put together here.
  model_reply* reply = nullptr;
  /// What a response may repeat beside the batch's own text: a WebSocket's opening, or a gRPC call's JSON.
  std::shared_ptr<const std::string> also_sent;
  bool abort_on_timeout;
  /// Whether to keep trying to connect, rather than give the batch up.
  bool retries_connect;

  /// Takes on the first `count` requests of `requests`, which must stay as it is until `close`.
  void open(const ticket& permit, const wire::request_batch& requests, std::size_t count);
  /// Accounts for whatever has not ended, as of now.
  void close() noexcept;
  /// For the batches that are opened from now on.
  void set_timeout(duration limit) noexcept { timeout_ = limit; }
  /// Likewise. It starts with the run's own.
  void set_format(const reply_format& replies);
  /// Ends whatever is open as a timeout, since nobody will wait for it any longer. A stream that is alive has
  /// been answered.
  void abandon();
  /// The last thing that went wrong since `open`.
  [[nodiscard]] error failure() const noexcept { return failure_; }

  /// Why an arrival of the batch has had a bad outcome, if one has.
  [[nodiscard]] error fault() const noexcept { return failure_ ? failure_ : miss_; }
  /// Whether the batch was answered by a renewal. Its repeat then takes on `waiting_since`.
  [[nodiscard]] bool is_renewal() const noexcept { return renewal_status_ != 0; }
  [[nodiscard]] unsigned renewal_status() const noexcept { return renewal_status_; }
  [[nodiscard]] time_point waiting_since() const noexcept { return waiting_since(slots_[0]); }

  /// Whether some of the batch was never sent.
  [[nodiscard]] bool was_given_up() const noexcept {
    return std::any_of(slots_.begin(), slots_.end(), [](const slot& each) { return !each.was_sent; });
  }

  // For the follower of redirects.

  /// For the batches from now on: whether a redirect leaves its arrival open, to be followed.
  void hold_redirects(bool holds);
  /// Whether the batch has been answered by such a redirect. Then call `open_hop` or `refuse_redirect`.
  [[nodiscard]] bool is_redirected() const noexcept { return redirect_ && redirect_->is_pending; }
  [[nodiscard]] const held_redirect& redirect() const noexcept { return *redirect_; }
  /// The arrival goes on with the one request in `hop`. It keeps its clock.
  void open_hop(const wire::request_batch& hop);
  /// Ends the arrival with a wrong answer.
  void refuse_redirect(error cause);

  // For the channels.

  [[nodiscard]] const wire::request_batch& batch() const noexcept { return *batch_; }
  [[nodiscard]] const wire::request& request(std::size_t index) const noexcept {
    return batch_->requests[index];
  }
  [[nodiscard]] std::size_t size() const noexcept { return slots_.size(); }
  [[nodiscard]] metrics::recorder& recorder() const noexcept { return *recorder_; }
  [[nodiscard]] context& thread() const noexcept { return thread_; }
  [[nodiscard]] const wire::expectations& expected(std::size_t index) const noexcept {
    return request(index).expected != nullptr ? *request(index).expected : thread_.options.expected;
  }
  /// A response with any other status must be shown to an `inspector`.
  [[nodiscard]] const wire::status_set& unexamined_statuses(std::size_t index) const noexcept {
    static constexpr wire::status_set none;
    if (thread_.options.trace == tracing::exchanges || has_events_) return none;
    return redirect_ ? redirect_->unexamined : expected(index).sufficient();
  }
  /// Is shown each head that needs a look. A redirect that is held is held to no expectation.
  bool holds_redirect(unsigned status, std::string_view head);
  [[nodiscard]] bool may_renew() const noexcept { return sinks != nullptr && sinks->renews_on != nullptr; }
  /// Whether an answer with that status, if it ends at `now`, is a renewal.
  [[nodiscard]] bool takes_as_renewal(unsigned status, time_point now) const noexcept {
    return may_renew() && (*sinks->renews_on)[status] && !slots_[0].timed_out &&
           now - timed_from(0) < timeout_;
  }
  /// The answer that is about to be counted is a renewal for that status, whatever its own is.
  void note_renewal(unsigned status) noexcept { renewal_status_ = static_cast<std::uint16_t>(status); }
  /// What has come for that request is wrong, so that its outcome is that, also if it is cut off.
  void note_wrong_answer(std::size_t index) noexcept { slots_[index].is_wrong = true; }
  /// The response that is about to be counted has a body that cannot be read. That is a read error.
  void note_unreadable(std::size_t index, error cause) noexcept {
    note_wrong_answer(index);
    failure_ = cause;
  }
  /// Whether some of what has come for that request waits for its turn to be decoded.
  void note_decoding(std::size_t index, bool is_behind) noexcept { slots_[index].is_behind = is_behind; }
  [[nodiscard]] reply_kind replies() const noexcept {
    return streams_ ? streams_->format.are : reply_kind::whole;
  }
  [[nodiscard]] metrics::awaited awaits() const noexcept {
    return streams_ ? first_awaited(streams_->format) : metrics::awaited::response;
  }
  /// Only for gRPC.
  [[nodiscard]] const wire::grpc_method& method() const noexcept { return *streams_->format.method; }
  [[nodiscard]] bool has_events() const noexcept { return has_events_; }
  [[nodiscard]] bool is_queued(std::size_t index) const noexcept {
    return slots_[index].state == phase::queued;
  }
  /// `size()` if none is.
  [[nodiscard]] std::size_t first_queued() const noexcept {
    std::size_t index = unended_ == 0 ? size() : 0;
    while (index < size() && !is_queued(index)) ++index;
    return index;
  }
  [[nodiscard]] bool are_idempotent(std::size_t first, std::size_t last) const noexcept {
    const wire::request* const all = batch_->requests.data();
    return std::all_of(all + first, all + last, [](const wire::request& each) { return each.idempotent; });
  }
  /// How many requests from `first` on, up to `last`, can be answered with one call of `respond`.
  [[nodiscard]] std::size_t run_of_alike(std::size_t first, std::size_t last) const noexcept {
    const wire::request& model = request(first);
    std::size_t end = first + 1;
    while (end < last && request(end).step == model.step && request(end).expected == model.expected &&
           request(end).is_head == model.is_head && slots_[end].first_sent == slots_[first].first_sent &&
           slots_[end].timed_out == slots_[first].timed_out)
      ++end;
    return end - first;
  }

  /// The requests from `first` up to `last` go out now. `to` is null if their server is not known.
  void launch(const route* to, std::size_t first, std::size_t last, time_point now) {
    goes_elsewhere_ = to != nullptr ? !to->elsewhere.empty() : thread_.has_dialled_elsewhere;
    if (goes_elsewhere_ && to != nullptr) [[unlikely]]
      count_elsewhere(*to, first, last);
    launched_at_ = now;
    for (std::size_t i = first; i < last; ++i) {
      slot& each = slots_[i];
      COWRK_ASSERT(each.state == phase::queued);
      each.state = phase::sent;
      const bool again = std::exchange(each.was_sent, true);
      each.first_sent = std::min(each.first_sent, now);
      recorder_->count(request(i).step, [&](metrics::tally& tally) {
        ++(again ? tally.requests.resent : tally.requests.sent);
      });
    }
    deadline_ = std::min(deadline_, clock_start(slots_[first]) + timeout_);
  }

  /// The connection on which they go, if they have one of their own.
  void note_connection(const connection_mark& via) noexcept { via_ = via; }

  /// Whether the heads of `count` responses that have come whole at `now` are of any use.
  [[nodiscard, gnu::always_inline]] bool wants_heads(std::size_t first, std::size_t count,
                                                     time_point now) const {
    const std::uint64_t latency_us = to_microseconds(now - clock_start(slots_[first]));
    return (may_be_kept(latency_us) && is_kept(first, count, latency_us)) ||
           thread_.options.reads_every_head();
  }
  /// Whether a head is worth having in case its body is slow.
  [[nodiscard, gnu::always_inline]] bool may_want_head_later(std::size_t index, time_point now) const {
    return lots_.of(index, size()) < recorder_->tail.sample.highest_lot() ||
           thread_.heads.can_afford_one(now);
  }
  void note_head(std::size_t index, unsigned status, std::string_view head);
  /// For a response whose head was noted.
  void note_body_size(std::size_t index, std::uint64_t size) noexcept {
    if (slots_[index].head != 0) thread_.heads[slots_[index].head].body_size = size;
  }

  [[nodiscard]] time_point launched_at() const noexcept { return launched_at_; }
  /// How long the latest send may take.
  [[nodiscard]] time_point send_deadline() const noexcept { return launched_at_ + timeout_; }
  /// When to call `expire`.
  [[nodiscard]] time_point deadline() const noexcept { return deadline_; }
  /// Counts the timeouts of the requests that are out. Returns true if one of them is to be aborted.
  bool expire(time_point now);
  /// A request that was sent late still gets the whole timeout before it is aborted.
  [[nodiscard]] bool is_to_be_aborted(std::size_t index, time_point now) const noexcept {
    return abort_on_timeout && slots_[index].state == phase::sent &&
           now - std::max(slots_[index].first_sent, heard_at(index)) >= timeout_;
  }

  /// Ends a run of `count` alike requests, whose responses came together. `first_byte` is `never` if unknown.
  /// `miss` is what an inspector found wrong with them.
  [[gnu::always_inline]] void respond(std::size_t index, unsigned status, time_point first_byte,
                                      time_point now, std::size_t count = 1, error miss = {}) {
    const slot& first = slots_[index];
    if (status >= 300 || miss || has_events_ || first.timed_out || now - clock_start(first) >= timeout_)
        [[unlikely]] {
      respond_with_care(index, status, first_byte, now, count, miss);
      return;
    }
    count_responses(index, status, count);
    note_good_response(index, now);
    settle(index, count, ending::right_answer, {status, {}, true}, now);
    record_answer_times(index, count, {status, {}, true}, first_byte, now);
  }

  // For responses that have events.

  [[nodiscard]] stream_meter& meter(std::size_t index) noexcept { return streams_->meters[index]; }
  [[gnu::always_inline]] void prefetch_meters() const noexcept { prefetch_whole(streams_.get()); }
  /// The stream has opened, or more of it has come. The timeout now limits the silence from here on.
  void hear(std::size_t index, time_point now);
  void note_event(std::size_t index, time_point now);
  /// In place of that. An error fails the request.
  error note_model_event(std::size_t index, time_point now, const wire::model_event& seen);
  /// After an event: `unmet` is what the stream has yet to show, if anything.
  void note_unmet(std::size_t index, error unmet, time_point now);
  /// The server ends such a call at the same moment as we do, and that is one error, whoever is first.
  [[nodiscard]] bool is_past_grpc_deadline(std::size_t index, time_point now) const noexcept {
    return replies() == reply_kind::grpc && now - slots_[index].first_sent >= timeout_;
  }
  void count_grpc_status(std::size_t index, grpc_status status);

  /// Ends a request that was sent, and gets no response.
  void fail(std::size_t index, error_kind kind, error cause, time_point now);
  /// Queues a request to be sent again. It still counts once, and keeps its clock.
  void requeue(std::size_t index);
  /// Ends the requests that are queued, because their origin cannot be reached.
  void give_up(error cause);
  /// Ends the requests that are queued, because they have waited the whole timeout for their turn.
  void time_out_queued();

  [[nodiscard]] bool wants_sample(std::size_t index, error cause, bool has_response) const {
    return recorder_->failures.wants(request(index).step, cause.cause(), has_response,
                                     thread_.loop.woke_at());
  }
  /// Keeps the request and what came as a sample of that failure, if more of those are wanted.
  void sample(std::size_t index, error cause, const evidence& seen = {});

  // For the ledger.

  /// Accounts for whatever has not ended by `end`. Nothing that happens to this batch later is counted.
  void count_open_requests(time_point end);
  /// If the batch is the warm-up's, counts its open requests as if they had begun when the warm-up ended.
  void adopt_from_warmup(time_point now);
  /// Whether the batch is one request for a stream, and that is out.
  [[nodiscard]] bool is_one_stream() const noexcept {
    return has_events_ && size() == 1 && slots_[0].state == phase::sent;
  }

 private:
  using ending = metrics::ending;

  enum class phase : std::uint8_t { queued, sent, redirected, ended };

  struct slot {
    static constexpr std::uint8_t no_group = UINT8_MAX;

    /// When the arrival first went out.
    time_point first_sent = never;
    phase state = phase::queued;
    /// Whether its latest hop has.
    bool was_sent = false;
    bool timed_out = false;
    bool is_wrong = false;
    /// Some of what has come for it is still to be decoded.
    bool is_behind = false;
    /// The one that its response has named.
    std::uint8_t group = no_group;
    held_heads::key head = 0;
  };

  /// What the request log says of an arrival, beside its outcome.
  struct last_word {
    unsigned status = 0;
    error cause;
    bool was_answered = false;
  };

  struct stream_state {
    reply_format format;
    /// One for each slot, if they have events.
    boost::container::small_vector<stream_meter, 1> meters;
  };

  [[nodiscard]] time_point clock_start(const slot& of) const noexcept {
    return due_ != never ? due_ : of.first_sent;
  }
  /// The same, but in a closed loop a request that was never sent has waited since it was ready.
  [[nodiscard]] time_point waiting_since(const slot& of) const noexcept {
    return clock_start(of) != never ? clock_start(of) : opened_at_;
  }
  [[nodiscard]] bool is_streaming(std::size_t index) const noexcept {
    return has_events_ && streams_->meters[index].is_open();
  }
  /// Then it is cowrk that holds the batch up, and nothing is known of what the server has done since.
  [[nodiscard]] bool waits_for_decoding() const noexcept {
    return std::any_of(slots_.begin(), slots_.end(),
                       [](const slot& each) { return each.is_behind && each.state == phase::sent; });
  }
  /// When the silence of a stream began; otherwise long ago. A gRPC call's timeout is for all of it.
  [[nodiscard]] time_point heard_at(std::size_t index) const noexcept {
    return is_streaming(index) && replies() != reply_kind::grpc ? streams_->meters[index].heard_at
                                                                : time_point();
  }
  /// Whether a stream has yet to meet an expectation, or to give its first token.
  [[nodiscard]] bool is_unmet(std::size_t index) const noexcept {
    const stream_meter& seen = streams_->meters[index];
    return seen.unmet || (replies() == reply_kind::model_events && seen.tokens.count == 0);
  }
  /// Since when a stream has had no event, or as a model's no token.
  [[nodiscard]] time_point quiet_since(std::size_t index) const noexcept;
  /// From when the timeout counts.
  [[nodiscard]] time_point timed_from(std::size_t index) const noexcept {
    return std::max(waiting_since(slots_[index]), heard_at(index));
  }
  [[nodiscard]] stream_account account(std::size_t index) const {
    return {*recorder_, thread_.recorder_now(), parts_of(index), waiting_since(slots_[index])};
  }
  /// The one place where arrivals end: `count` alike ones, from `index` on.
  [[gnu::always_inline]] void settle(std::size_t index, std::size_t count, ending how, const last_word& last,
                                     time_point now) {
    const bool timed_out = slots_[index].timed_out;
    for (std::size_t i = index; i < index + count; ++i) {
      COWRK_ASSERT(slots_[i].state != phase::ended && slots_[i].timed_out == timed_out);
      slots_[i].state = phase::ended;
    }
    unended_ -= count;
    recorder_->settle(owners_of(index), how, timed_out, last.status, count);
    if (streams_ || follows_each_) [[unlikely]]
      note_outcome(index, count, how, last, now);
  }
  [[nodiscard]] metrics::arrival_owners owners_of(std::size_t index) const noexcept {
    // Only the run's own recorder knows the transactions.
    if (transactions == nullptr || recorder_ != &thread_.ledger.counted()) return {request(index).step};
    return {request(index).step, *transactions};
  }
  [[nodiscard]] metrics::step_and_group parts_of(std::size_t index) const {
    return {request(index).step,
            follows_each_ && thread_.ledger.counted().groups ? group_of(index) : no_step};
  }
  void note_outcome(std::size_t index, std::size_t count, ending how, const last_word& last, time_point now);

  [[gnu::always_inline]] void count_responses(std::size_t index, unsigned status, std::size_t count) {
    recorder_->response(request(index).step, status, count);
    if (goes_elsewhere_) [[unlikely]]
      recorder_->totals.requests.answered_elsewhere += count;
  }
  void respond_with_care(std::size_t index, unsigned status, time_point first_byte, time_point now,
                         std::size_t count, error miss);
  /// For responses that have been counted, and are their arrivals' last.
  void judge_answer(std::size_t index, unsigned status, time_point now, std::size_t count, error miss);
  void note_sign_of_life(std::size_t index, time_point now);
  void end_stream(std::size_t index, time_point now);
  [[gnu::always_inline]] void note_good_response(std::size_t index, time_point now) {
    recorder_->good_response(request(index).step, now);
    if (recorder_ != &thread_.ledger.counted() && !thread_.ledger.is_closed()) [[unlikely]]
      thread_.ledger.counted().outages.note_warmup_response(slots_[index].first_sent, now);
  }
  void note_stream_waits(std::size_t index, time_point end, bool timed_out);
  void count_open_request(std::size_t index, time_point end, bool is_held_up);
  void count_live_stream(std::size_t index, time_point end, bool is_held_up);
  void begin_redirects();
  void note_doom(std::size_t index, time_point end);
  void time_out(std::size_t index);
  [[gnu::always_inline]] void record_answer_times(std::size_t index, std::size_t count, const last_word& last,
                                                  time_point first_byte, time_point now) {
    const slot& each = slots_[index];
    if (first_byte != never)
      recorder_->totals.first_byte.record(to_microseconds(first_byte - each.first_sent), count);
    recorder_->tail.silences.note_response(each.first_sent, now, unended_ == 0);
    if (whole_batch_latency_ && index + count < size()) return;
    if (whole_batch_latency_) index += std::exchange(count, 1) - 1;
    recorder_->latency(request(index).step, now - clock_start(each), count);
    if (paced_) record_service_time(now - each.first_sent, count);
    if (follows_each_ || each.head != 0 || may_be_kept(to_microseconds(now - clock_start(each)))) [[unlikely]]
      keep_timed(index, count, last, first_byte, now);
  }
  void record_service_time(duration span, std::size_t count);
  void record_unanswered(std::size_t index, time_point now);
  void log(std::size_t index, metrics::outcome which, const last_word& last, time_point now);
  void note_error(std::size_t index, error cause);
  void count_unsent(std::size_t index);
  void count_elsewhere(const route& to, std::size_t first, std::size_t last);
  [[nodiscard]] const wire::request_batch& first_batch() const noexcept {
    return redirect_ ? *redirect_->first_batch : *batch_;
  }
  /// Of the first hop.
  [[nodiscard]] std::string_view shown_target(std::size_t index) const;

  // In tracker_tail.cpp.

  /// Whether some request of the batch may be kept with that latency. It is quick, and seldom true in vain.
  [[nodiscard, gnu::always_inline]] bool may_be_kept(std::uint64_t latency_us) const noexcept {
    const metrics::tail_recorder& tail = recorder_->tail;
    return lots_.least() < tail.sample.rough_bar(latency_us) || tail.slowest.takes(latency_us);
  }
  [[nodiscard]] bool is_kept(std::size_t first, std::size_t count, std::uint64_t latency_us) const noexcept;
  /// For alike arrivals that have entered the latency.
  void keep_timed(std::size_t first, std::size_t count, const last_word& last, time_point first_byte,
                  time_point end);
  /// For one that is open at the end, and has not timed out.
  void keep_waiting(std::size_t index, const last_word& last, time_point end);
  metrics::sampled_request describe(std::size_t index, const last_word& last, time_point first_byte,
                                    time_point end);
  const metrics::sampled_request::names& names_of(std::size_t index, const last_word& last,
                                                  std::string_view head);
  /// For a response that has given a name, which may be one of its secrets.
  void keep_secrets(std::size_t index, unsigned status, std::string_view head);
  void release_heads();

  // In tracker_groups.cpp.

  /// Returns whether it has named a new group or metric.
  bool read_head(std::size_t index, unsigned status, std::string_view head);
  void put_in_group(std::size_t index, std::string_view value);
  void note_status_for_group(std::size_t index, unsigned status);
  [[nodiscard]] step_index group_of(std::size_t index) const;
  void time_in_group(std::size_t index, const last_word& last, duration latency);
  void settle_in_group(std::size_t index, ending how, const last_word& last, time_point now);

  bool paced_;
  bool whole_batch_latency_;
  /// Whether the request log or a group is to hear of each arrival.
  bool follows_each_;
  bool holds_heads_ = false;
  bool lightly_loaded_ = false;
  bool has_events_ = false;
  /// Whether the latest hop has gone, or may have gone, to another server than the tested one.
  bool goes_elsewhere_ = false;
  std::uint16_t renewal_status_ = 0;
  std::uint32_t lag_us_ = 0;
  context& thread_;
  const wire::request_batch* batch_ = nullptr;
  /// Null while no batch is open.
  metrics::recorder* recorder_ = nullptr;
  boost::container::small_vector<slot, 1> slots_;
  std::size_t unended_ = 0;
  duration timeout_;
  time_point due_ = never;
  time_point opened_at_;
  time_point launched_at_;
  time_point deadline_ = never;
  batch_lots lots_;
  connection_mark via_;
  error failure_;
  /// What was wrong with the last answer.
  error miss_;
  /// Null while responses are read whole.
  std::unique_ptr<stream_state> streams_;
  /// Null unless redirects are followed.
  std::unique_ptr<held_redirect> redirect_;
};

}  // namespace cowrk::client
