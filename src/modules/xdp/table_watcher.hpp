#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "system/descriptor.hpp"

namespace cowrk::xdp {

/// A thread that has the kernel's routes, neighbours and interfaces read again when they change. The kernel
/// can keep such a question waiting for as long as a driver takes to reset its card, so no worker may ask
/// while it makes load.
class table_watcher {
 public:
  /// It is told whether to look at everything, or only at what it waits for, and returns whether it still
  /// waits for something. It must not throw.
  using look_function = std::function<bool(bool at_everything)>;

  explicit table_watcher(look_function look);
  table_watcher(const table_watcher&) = delete;
  table_watcher& operator=(const table_watcher&) = delete;
  ~table_watcher();

  /// Says that there is something new to wait for.
  void wake() const;

 private:
  void run() const;

  look_function look_;
  descriptor changes_;
  descriptor wake_ups_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace cowrk::xdp
