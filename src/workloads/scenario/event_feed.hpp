#pragma once

#include "io/background_task.hpp"
#include "workloads/scenario/inbox.hpp"
#include "workloads/scenario/user_state.hpp"

namespace cowrk::detail {

/// One of a user's event streams or gRPC calls at a time. It is kept for the next, with its connection.
class event_feed final : private stream_tap {
 public:
  explicit event_feed(user_state& user) : user_(user), client_(user), reader_(user.thread.worker.loop()) {}

  /// One that nothing is using.
  static std::shared_ptr<event_feed> spare_of(user_state& user);

  static task<http::event_stream> open(user_state& user, metrics::step_index step, http::request request,
                                       client::reply_kind kind);
  task<http::grpc_reply> call(metrics::step_index step, http::request request, client::reply_format format,
                              std::string json);

  static task<result<http::message>> next(std::shared_ptr<event_feed> feed);
  void leave();
  /// Leaves, and waits until that has taken effect.
  task<> finish() { return reader_.finish(time_point()); }
  /// For a user whose last iteration has ended.
  [[nodiscard]] bool has_spawned_reader() const noexcept {
    return is_of_spawned_task_ || events_.is_awaited();
  }

 private:
  void on_open(http::response head) override;
  error on_event(const wire::event& latest) override;
  void on_grpc_status(grpc_status status, std::string_view detail) override;
  static task<> read(std::shared_ptr<event_feed> feed, metrics::step_index step, http::request request);

  user_state& user_;
  side_client client_;
  io::background_task reader_;
  inbox events_;
  http::response head_;
  bool has_head_ = false;
  bool is_of_spawned_task_ = false;
  io::condition opened_;
  std::exception_ptr thrown_;
  http::grpc_reply call_;
};

}  // namespace cowrk::detail
