#pragma once

#include "workloads/flow/step_judge.hpp"

namespace cowrk::flows {

struct failed_step {
  const step* which = nullptr;
  error cause;
};

/// Takes one user through the steps of flows. It sends by the same client as a scenario's user, so the rules
/// for what is counted are the same.
class flow_user {
 public:
  /// That user's own, which is made on first use.
  static flow_user& of(user& actor, flow_thread& thread);

  flow_user(user& actor, flow_thread& thread);

  /// One iteration.
  task<> run(const flow& chosen);
  /// Runs the steps that are for all users, and publishes what they give. It stops at the first `failure`.
  task<> set_up(failed_step& failure);

 private:
  // The next ones give whether the step has ended well.

  /// With its polls, and if it `may_renew` with its renewals.
  task<bool> take(const step& next, bool may_renew);
  /// After a step's request has got a renewal: logs in, and sends it again.
  task<bool> repeat(const step& refused);
  task<bool> log_in(const step& login);
  task<bool> renew_for_all(const step& login);
  task<bool> log_in_for_all(const step& login);

  // The next ones send one request. Await them at once.

  task<http::response> send(const step& next, bool may_renew);
  /// For a request that is needed until it has been answered.
  task<http::response> send_and_hold(const step& next, std::unique_ptr<filled_request> own);
  task<http::response> start(const step& next, const filled_request& filled);
  /// What the request log shows if the URL holds a secret; otherwise null.
  [[nodiscard]] const std::string* logged_target(const step& next, const filled_request& filled) const;
  /// For an event stream that is left once an event has met `until`.
  task<http::response> listen(const step& next, const http::request& request, duration pause);

  void begin(const step& next);
  /// After each request.
  bool has_ended_well();
  void end(const step& taken, bool is_good);
  task<> think(const step& after);
  /// For a request that cannot be written.
  [[noreturn]] void refuse(const step& next, const setup_error& problem);
  [[nodiscard]] bool thinks(const step& after) const noexcept {
    return after.longest_think > duration::zero() && !state_.thread.options.debug;
  }
  metrics::step_index index_of(const step& next);
  /// Takes on what has changed since this user last looked.
  void adopt_shared();
  void publish(std::span<const step* const> taken, bool is_good);

  user& actor_;
  detail::user_state& state_;
  flow_thread& thread_;
  /// By slot.
  std::vector<own_value> values_;
  /// By step: whether it runs once for each user, and has.
  std::vector<bool> is_done_;
  std::shared_ptr<const shared_state> adopted_;
  std::size_t row_ = 0;
  bool begins_iteration_ = false;
  step_judge judge_;
};

}  // namespace cowrk::flows
