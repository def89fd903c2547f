#pragma once

#include "engine/batch_follower.hpp"
#include "engine/workload.hpp"

namespace cowrk::engine {

class dispatcher;

/// A thread whose users send one batch after another. Derived classes say what the batches are.
class request_loop : public thread_load {
 public:
  explicit request_loop(worker& owner) : owner_(owner) {}

  task<> run_user(client::connection& connection, std::uint64_t id) final;

  /// A user's next requests: `wanted` of them if it has the choice, and none to end that user. The batch is
  /// either one that never changes, or is written into `own`, which belongs to that user and starts as null.
  virtual const wire::request_batch& next_batch(std::unique_ptr<wire::request_batch>& own,
                                                std::size_t wanted) = 0;
  /// The pause before each batch, if `has_delay_` is set.
  virtual duration delay() { return {}; }
  /// Something went wrong with one of the batch's requests. It has been counted.
  virtual void on_failure(const wire::request_batch& /*batch*/, error /*cause*/) {}
  /// If `follows_batches_` is set, in a run with one origin: the batch is about to go out, or has ended.
  virtual void before_batch(const wire::request_batch& /*batch*/, client::request_tracker& /*tracker*/) {}
  virtual void after_batch(const wire::request_batch& /*batch*/, client::request_tracker& /*tracker*/) {}
  /// Where one user's responses go. With null, they are only counted.
  virtual std::unique_ptr<client::response_sinks> make_sinks() { return nullptr; }

  /// Gives the tracker those, and has it hold redirects if they are followed.
  std::unique_ptr<client::response_sinks> attach_sinks(client::request_tracker& tracker);
  [[nodiscard]] std::unique_ptr<batch_follower> make_follower() const;

 protected:
  /// `own`, emptied.
  static wire::request_batch& emptied(std::unique_ptr<wire::request_batch>& own) {
    if (!own) own = std::make_unique<wire::request_batch>();
    own->clear();
    return *own;
  }

  worker& owner_;
  bool has_delay_ = false;
  bool follows_batches_ = false;

 private:
  task<> run_on_one_origin(client::channel& channel, std::uint64_t id);
  task<> run_on_several_origins(client::connection& connection, std::uint64_t id);
  // These have frames of their own, which keeps every user's small.
  task<> pause();
  task<> outlast_redirects() const;

  /// Coroutines own it, so that it ends with the thread's executor.
  std::weak_ptr<dispatcher> dispatcher_;
};

}  // namespace cowrk::engine
