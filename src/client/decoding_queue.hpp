#pragma once

#include "io/executor.hpp"

namespace cowrk::client {

/// Decoding that did not fit into one turn of the loop. It leaves the queue when it is destroyed.
class decoding_job : public list_link {
 public:
  enum class progress : std::uint8_t {
    done,
    /// Its end is bounded, and it holds all that it has made. So it goes on first, and the others grow no
    /// further meanwhile.
    keeps_place,
    /// It may be endless, so the others go first.
    gives_way,
    /// It needs the outcome of another thread's work, and is asked again after a pause.
    waits
  };

  /// Goes on until it is done, or the queue's `allowance` is used up.
  virtual progress decode_more() = 0;
  [[nodiscard]] virtual bool is_waiting() const noexcept { return false; }

 protected:
  ~decoding_job() = default;
};

/// Bounds what a thread decompresses in one turn of its loop. A few bytes can expand to gigabytes, and timers
/// and other connections must not wait for that.
class decoding_queue {
 public:
  /// The decoded bytes of a turn for what has just arrived. Waiting costs a copy, so ordinary content fits.
  static constexpr std::size_t bytes_on_arrival = std::size_t{4} << 20U;
  /// Those for the queue, on top.
  static constexpr std::size_t bytes_for_queue = std::size_t{256} * 1024;
  /// Counting an event takes about as long as decoding this much.
  static constexpr std::size_t bytes_per_event = 100;

  explicit decoding_queue(io::executor& loop) : loop_(loop) {}

  /// What is left for this turn. A decoder takes from it what it makes.
  std::size_t& allowance() noexcept {
    if (std::exchange(turn_, loop_.turns()) != loop_.turns()) allowance_ = bytes_on_arrival;
    return allowance_;
  }
  void charge_for_event() noexcept { allowance_ -= std::min(allowance_, bytes_per_event); }

  /// The job goes on in later turns. It may be queued already.
  void add(decoding_job& job);
  [[nodiscard]] bool has_jobs() const noexcept { return jobs_.linked() || waiting_.linked(); }

  /// At the run's end: the jobs that wait go on at once with what they have. Gives whether there were any.
  bool end_waits();
  [[nodiscard]] bool lets_jobs_wait() const noexcept { return lets_jobs_wait_; }

 private:
  task<> work_off();
  task<> recall_waiting();
  /// Gives false if the job keeps its place.
  bool work_on(decoding_job& job);

  io::executor& loop_;
  list_link jobs_;
  list_link waiting_;
  std::uint64_t turn_ = 0;
  std::size_t allowance_ = bytes_on_arrival;
  bool is_working_ = false;
  bool is_recalling_ = false;
  bool lets_jobs_wait_ = true;
};

}  // namespace cowrk::client
