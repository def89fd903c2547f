#pragma once

#include "client/request_tracker.hpp"
#include "engine/workload.hpp"

namespace cowrk::engine {

/// A thread whose users send one batch after another. Derived classes say what the batches are.
class request_loop : public thread_load {
 public:
  explicit request_loop(worker& owner) : owner_(owner) {}

  task<> run_user(connection& line, std::uint64_t id) final;

 protected:
  /// Puts the next requests into `batch`, which still holds the user's previous ones: at least one, and
  /// `wanted` if it has the choice.
  virtual void fill(request_batch& batch, std::size_t wanted) = 0;
  /// The pause before each batch.
  virtual duration delay() { return {}; }

  worker& owner_;
  bool has_delay_ = false;
  response_listener* listener_ = nullptr;
};

/// Sends the one request that the plan describes, or for raw TCP one message.
std::unique_ptr<workload> make_fixed_workload();

}  // namespace cowrk::engine
