#pragma once

#include <cowrk/messages.hpp>

#include <deque>

#include "io/executor.hpp"
#include "wire/event.hpp"

namespace cowrk::detail {

/// The messages of one stream that a scenario has yet to take.
class inbox {
 public:
  /// Fails if too much is waiting, since a scenario that does not read would otherwise fill the memory.
  error add(const wire::event& latest);
  /// No more will come.
  void end(error cause);

  [[nodiscard]] std::size_t size() const noexcept { return messages_.size(); }
  [[nodiscard]] error ending() const noexcept { return ending_; }
  [[nodiscard]] bool is_awaited() const noexcept { return is_awaited_; }
  /// Waits for the message behind the first `skipped`.
  task<result<http::message>> take(io::executor& loop, time_point deadline, std::size_t skipped = 0);
  std::vector<http::message> take_all();
  /// Nobody will take those that are waiting.
  void drop_messages();
  /// For the next stream.
  void reset();

 private:
  std::deque<http::message> messages_;
  std::size_t bytes_ = 0;
  error ending_;
  io::condition changed_;
  bool is_awaited_ = false;
  bool has_grown_ = false;
};

}  // namespace cowrk::detail
