#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "client/cookie_jar.hpp"
#include "text/text_template.hpp"

namespace cowrk::flows {

/// What the steps that run once for all users have given. It does not change once it is published.
struct shared_state {
  /// By slot.
  std::vector<own_value> values;
  client::cookie_jar cookies;
  /// By step: how often it has been run.
  std::vector<std::uint64_t> runs;
};

/// Hands that state to the users of all threads, and lets one of them at a time renew it.
class shared_logins {
 public:
  /// The right to renew. It ends with this, also if its user's thread stops first.
  using turn = std::unique_ptr<shared_logins, void (*)(shared_logins*)>;

  /// It costs next to nothing, so it may be asked before each request.
  [[nodiscard]] bool is_latest(const shared_state* state) const noexcept {
    return latest_.load(std::memory_order_acquire) == state;
  }
  /// Null until the first is published.
  [[nodiscard]] std::shared_ptr<const shared_state> latest() const {
    const std::lock_guard lock(mutex_);
    return state_;
  }
  void publish(std::shared_ptr<const shared_state> state) {
    const std::lock_guard lock(mutex_);
    state_ = std::move(state);
    latest_.store(state_.get(), std::memory_order_release);
  }

  /// Null while another user has it.
  turn try_turn() {
    return {is_taken_.exchange(true) ? nullptr : this,
            [](shared_logins* owner) { owner->is_taken_ = false; }};
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const shared_state> state_;
  std::atomic<const shared_state*> latest_ = nullptr;
  std::atomic<bool> is_taken_ = false;
};

}  // namespace cowrk::flows
