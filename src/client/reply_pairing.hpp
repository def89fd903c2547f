#pragma once

#include <map>
#include <set>

#include "client/request_tracker.hpp"

namespace cowrk::client {

/// Which request each message on one WebSocket answers: the oldest that waits, or with --ws-id the oldest
/// with its id.
class reply_pairing {
 public:
  static constexpr std::size_t no_request = SIZE_MAX;

  explicit reply_pairing(context& thread);

  /// The tracker's requests from `first` up to `last` go out. Throws a setup_error if one lacks its id.
  void expect(const request_tracker& tracker, std::size_t first, std::size_t last);
  /// The request that it answers, which then waits no longer. Any other message is counted here, and
  /// gives `no_request`.
  [[gnu::always_inline]] std::size_t take(std::string_view message) {
    // A greeting that comes before the first request can be taken for no reply.
    if (!has_sent_ || thread_->options.messages.skips(message)) return count_skipped();
    if (ids_) return take_by_id(message);
    if (!is_waiting()) return count_unasked();
    --waiting_;
    return next_++;
  }
  /// The requests that wait get no reply. Calls `end(index)` for each.
  template <class End>
  void give_up(End end) {
    for (std::size_t i = next_; !ids_ && i < next_ + waiting_; ++i) end(i);
    if (ids_) {
      for (const auto& [id, index] : std::exchange(ids_->waiting, {})) end(index);
    }
    waiting_ = 0;
  }

  [[nodiscard]] bool is_waiting() const noexcept { return waiting_ > 0; }
  /// One of those that wait.
  [[nodiscard]] std::size_t some_waiting() const noexcept {
    return ids_ ? ids_->waiting.begin()->second : next_;
  }
  /// Whether the first reply was paired by its order alone, and no message came before it.
  [[nodiscard]] bool may_have_taken_greeting() const noexcept { return !ids_ && !has_skipped_; }

 private:
  struct ids {
    std::multimap<std::string, std::size_t> waiting;
    /// A second message with one of these ids shows that the first may only have acknowledged the request.
    std::set<std::string> earliest;
    std::set<std::string> latest;
  };

  std::size_t take_by_id(std::string_view message);
  std::size_t count_skipped();
  std::size_t count_unasked();

  context* thread_;
  /// Null unless replies are paired by id.
  std::unique_ptr<ids> ids_;
  std::size_t next_ = 0;
  std::size_t waiting_ = 0;
  bool has_sent_ = false;
  bool has_skipped_ = false;
};

}  // namespace cowrk::client
