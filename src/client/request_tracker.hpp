#pragma once

#include <boost/container/small_vector.hpp>

#include <string>

#include "core/list_link.hpp"
#include "engine/pacer.hpp"
#include "metrics/recorder.hpp"
#include "wire/response_reader.hpp"

namespace cowrk::engine {

class worker;

struct request_slot {
  enum class state : std::uint8_t { queued, sent, ended };

  /// Where the request's text ends in its batch.
  std::size_t end = 0;
  step_index step = no_step;
  bool is_head = false;
  bool timed_out = false;
  state now = state::queued;
};

/// Requests that go to one origin together.
struct request_batch {
  std::string_view text;
  boost::container::small_vector<request_slot, 1> slots;
  std::size_t route = 0;
  /// Memory for `text`, if its source has none that lasts.
  std::string storage;

  /// How many of the requests from `first` up to `last` are, in a row, of the same kind as `first`.
  [[nodiscard]] std::size_t run_of_alike(std::size_t first, std::size_t last) const {
    std::size_t end = first + 1;
    while (end < last && slots[end].step == slots[first].step && slots[end].is_head == slots[first].is_head)
      ++end;
    return end - first;
  }

  /// The text of requests `first` up to `last`.
  [[nodiscard]] std::string_view range(std::size_t first, std::size_t last) const {
    const std::size_t start = first == 0 ? 0 : slots[first - 1].end;
    return {text.data() + start, slots[last - 1].end - start};
  }
};

/// Is shown each response in full.
class response_listener {
 public:
  virtual void on_response(wire::kept_response& response) = 0;

 protected:
  ~response_listener() = default;
};

/// The accounts of a batch, from its ticket to the end of its last request.
/// Every protocol reports here, so the rules for what is counted, and when, exist once.
class flight : public list_link {
 public:
  explicit flight(worker& owner);
  flight(const flight&) = delete;
  flight& operator=(const flight&) = delete;
  ~flight() { close(); }

  request_batch batch;
  /// If null, responses are only counted.
  response_listener* listener = nullptr;
  bool abort_on_timeout;
  /// Whether to keep trying to connect, rather than give the batch up.
  bool insists = true;

  void open(const ticket& right);
  /// Accounts for whatever has not ended, as of now.
  void close() noexcept;
  /// The same as of `end`, after which nothing that happens to this batch is counted.
  void settle(time_point end);

  /// A warm-up request that has timed out and still holds its connection belongs to the run after all.
  /// Returns how many requests now count that did not before.
  std::size_t count_if_stuck(time_point counting_from, time_point now);

  [[nodiscard]] std::size_t size() const noexcept { return batch.slots.size(); }
  [[nodiscard]] recorder& records() const noexcept { return *recorder_; }
  /// The last thing that went wrong since `open`.
  [[nodiscard]] error failure() const noexcept { return failure_; }

  void launch(std::size_t first, std::size_t last, time_point now) {
    sent_at_ = now;
    origin_ = due_ != never ? due_ : now;
    deadline_ = origin_ + timeout_;
    for (std::size_t i = first; i < last; ++i) {
      batch.slots[i].now = request_slot::state::sent;
      recorder_->count(batch.slots[i].step, [](metrics::tally& tally) { ++tally.requests.sent; });
    }
  }

  [[nodiscard]] time_point sent_at() const noexcept { return sent_at_; }
  /// When to call `expire`.
  [[nodiscard]] time_point deadline() const noexcept { return deadline_; }
  /// Counts the timeouts. Returns true if the requests are to be given up.
  bool expire(time_point now);
  /// When the batch would time out if it had been sent on time.
  [[nodiscard]] time_point patience() const noexcept { return sent_at_ + timeout_; }

  /// Ends `count` requests of one step, whose responses came together. `first_byte` is `never` if unknown.
  [[gnu::always_inline]] void respond(std::size_t index, unsigned status, time_point first_byte,
                                      time_point now, std::size_t count = 1) {
    const bool late = now - origin_ > timeout_;
    for (std::size_t i = index; i < index + count; ++i) {
      batch.slots[i].now = request_slot::state::ended;
      if (late) time_out(batch.slots[i]);
    }
    const request_slot& slot = batch.slots[index];
    recorder_->response(slot.step, status, count);
    if (first_byte != never)
      recorder_->totals.first_byte.record(to_microseconds(first_byte - sent_at_), count);
    if (whole_batch_latency_ && index + count < size()) return;
    record_latency(slot, now, whole_batch_latency_ ? 1 : count);
  }

  void fail(std::size_t index, fault kind, error cause, time_point now);
  /// Takes back a request that the server never acted on, so that it can be sent again and count once.
  void withdraw(std::size_t index);
  /// Ends the requests from `first` on, which were not sent because no connection could be made.
  void give_up(std::size_t first, error cause);

 private:
  void time_out(request_slot& slot);
  [[gnu::always_inline]] void record_latency(const request_slot& slot, time_point now,
                                             std::size_t count = 1) {
    recorder_->latency(slot.step, now - origin_, count);
    if (paced_) recorder_->totals.uncorrected_latency.record(to_microseconds(now - sent_at_), count);
  }
  void count_unsent(request_slot& slot, time_point now);

  bool paced_;
  bool whole_batch_latency_;
  worker& owner_;
  recorder* recorder_ = nullptr;
  duration timeout_;
  time_point due_ = never;
  time_point sent_at_;
  time_point origin_;
  time_point deadline_;
  error failure_;
};

}  // namespace cowrk::engine
