#pragma once

#include <deque>

#include "io/executor.hpp"

namespace cowrk::io {

/// Tasks that run side by side. It owns their frames, so that they are freed before whatever they refer to.
class task_group {
 public:
  explicit task_group(executor& loop) : loop_(loop) {}

  void start(task<> work);
  /// Returns once every task has ended. They are cancelled when one throws, at `deadline`, or when the caller
  /// is. Gives whether they all ran to their ends, or throws the first exception.
  task<bool> finish(time_point deadline = never);

 private:
  struct member {
    std::optional<task<>> work;
    cancellation state;
  };

  task<> run(member& own);
  task<> all_ended();

  executor& loop_;
  std::deque<member> members_;
  std::size_t running_ = 0;
  bool was_cut_short_ = false;
  std::exception_ptr failure_;
  condition changed_;
};

}  // namespace cowrk::io
