#pragma once

#include <deque>

#include "io/executor.hpp"

namespace cowrk::io {

/// Tasks that run side by side. It owns their frames, so that they are freed before whatever they refer to.
///
/// A group is *decided* once it has its outcome. That takes a few turns of the loop to reach the group's
/// owner. If the owner is in a race, the rivals are held meanwhile, or one could win and the outcome be lost.
class task_group {
 public:
  enum class decided_by : std::uint8_t { all, first };

  explicit task_group(executor& loop, decided_by rule = decided_by::all) : loop_(loop), rule_(rule) {}

  /// For the task that made the group. It may await nothing between this and `finish`.
  void start(task<> work);
  /// Returns once every task has ended. They are cancelled when one throws or wins, at `deadline`, or when
  /// the caller is. Gives whether the group was decided, or throws the first exception.
  task<bool> finish(time_point deadline = never);
  /// The place of the task that decided it.
  [[nodiscard]] std::size_t winner() const noexcept { return winner_; }

  void cancel();

  /// The race that holds that task, if any.
  [[nodiscard]] static task_group* holder_of(const cancellation& own) noexcept;
  /// Returns once the task is not held, or unwinds it if it is cancelled.
  static task<> await_release(const cancellation& own);

 private:
  struct member {
    std::optional<task<>> work;
    cancellation state;
  };

  task<> run(std::size_t place);
  void decide(std::size_t place);
  task<> all_ended(time_point deadline);
  [[nodiscard]] task_group* above() const noexcept { return owner_ != nullptr ? owner_->group : nullptr; }

  executor& loop_;
  decided_by rule_;
  cancellation* owner_ = running_task;
  std::deque<member> members_;
  std::size_t running_ = 0;
  std::size_t completed_ = 0;
  std::size_t winner_ = 0;
  bool is_decided_ = false;
  /// How many groups below this one are decided, and have not yet told their owners.
  std::size_t outcomes_on_the_way_ = 0;
  std::exception_ptr failure_;
  condition ended_;
  condition released_;
};

}  // namespace cowrk::io
