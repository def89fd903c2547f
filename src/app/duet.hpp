#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "core/clock.hpp"

namespace cowrk::app {

/// Two runs whose loads go on at the same time. Their set-ups and their endings take turns, since those use
/// what the whole process shares.
class duet {
 public:
  /// What one run calls, from its own thread.
  class part {
   public:
    /// Waits until the other run is ready too, or has failed. Returns when to start the load.
    time_point await_start();
    void end_load();

   private:
    friend duet;
    part(duet& both, duration delay) : both_(&both), delay_(delay), turn_(both.mutex_) {}
    void arrive();

    duet* both_;
    duration delay_;
    std::unique_lock<std::mutex> turn_;
    bool has_arrived_ = false;
  };

  using player = std::function<void(part&)>;
  /// The second load starts `offset` after the first. Throws what either has thrown, once both have ended.
  static void play(const player& first, const player& second, duration offset);

 private:
  void run(const player& body, duration delay);

  std::mutex mutex_;
  std::condition_variable changed_;
  int arrivals_ = 0;
  time_point start_;
};

}  // namespace cowrk::app
