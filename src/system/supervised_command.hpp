#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "system/descriptor.hpp"

namespace cowrk {

/// A shell command that cannot outlive this object, or this process.
///
/// A supervisor process runs it, and adopts whatever it leaves behind. The supervisor waits for our end of a
/// pipe to close, which even SIGKILL brings about, and then ends them all.
class supervised_command {
 public:
  /// It may run on `cpus` only, unless that is empty. Throws a setup_error if no process can be made.
  supervised_command(const std::string& command, const std::vector<int>& cpus);
  supervised_command(const supervised_command&) = delete;
  supervised_command& operator=(const supervised_command&) = delete;
  /// Waits until all of its processes have ended.
  ~supervised_command();

  /// Begins to end it, without waiting.
  void release() noexcept { lifeline_ = descriptor(); }

  /// Every process of the command descends from this one.
  [[nodiscard]] pid_t supervisor() const noexcept { return supervisor_; }
  /// How it has ended, such as "exited with 2". Empty while it runs, also if it has become a daemon.
  [[nodiscard]] std::string ending() const;
  /// The last lines that it wrote. Call it only once it has ended, or after `stop`.
  [[nodiscard]] std::string last_lines() const;
  /// Ends it, and waits for that.
  void stop() noexcept;

  /// What the supervisor tells us, in memory that we share.
  struct news;

 private:
  std::shared_ptr<news> news_;
  descriptor lifeline_;
  pid_t supervisor_ = 0;
};

}  // namespace cowrk
