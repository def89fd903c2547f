#pragma once

#include "workloads/flow/flow_thread.hpp"
#include "workloads/scenario/user_state.hpp"

namespace cowrk::flows {

inline constexpr error capture_not_found{"capture_not_found"};
inline constexpr error capture_unusable{"capture_unusable"};
inline constexpr error until_limit{"until_limit"};

/// Takes one user's captures from a response, and tells whether it ends a wait. It does so before the
/// response is counted, so that a miss makes it a wrong answer.
class step_judge final : private detail::response_judge, private detail::stream_tap {
 public:
  /// A step's captures replace those in `values` only if all of them are found.
  step_judge(detail::user_state& user, flow_thread& thread, std::vector<own_value>& values);
  step_judge(const step_judge&) = delete;
  step_judge& operator=(const step_judge&) = delete;
  ~step_judge();

  /// Readies the user's client for that request.
  void begin(const step& of, const filled_request& request);
  /// Whether the response has met the step's `until`.
  [[nodiscard]] bool is_met() const noexcept { return is_met_; }
  /// Teaches the filter the user's secrets, since a message is about to cite its request or a response.
  void teach_secrets();

  /// A poll that is unmet from then on is wrong.
  time_point deadline = never;
  /// If set, it is notified when an event meets the step's `until`.
  io::condition* met = nullptr;

 private:
  /// What is kept of a response that comes in events.
  struct stream {
    http::response opening;
    client::model_reply answer;
    /// The one that has met `until`, or else the latest.
    std::string event;
    findings found;
    bool is_open = false;
  };

  error judge(const client::evidence& response) override;
  void prefetch() const noexcept override;
  std::vector<std::string> secrets_in(const client::evidence& response) override;
  void on_open(http::response head) override;
  error on_event(const wire::event& latest) override;
  void on_grpc_status(grpc_status /*status*/, std::string_view /*detail*/) override {}

  [[nodiscard]] bool is_streaming() const noexcept { return stream_ && stream_->is_open; }
  /// A model's answer, and not each event, is the text for an expression.
  [[nodiscard]] bool reads_answer(const capture& each) const noexcept;
  [[nodiscard]] const wire::expectations& until() const noexcept;
  [[nodiscard]] static wire::miss miss_of(const wire::expectations& wanted, const client::evidence& response);
  [[nodiscard]] wire::miss find_miss(const client::evidence& response);
  /// A response that comes whole is judged at once, so all users of a thread can use the same.
  [[nodiscard]] findings& found() const noexcept { return is_streaming() ? stream_->found : thread_.found; }
  void look_for(std::size_t place, const client::evidence& in);
  [[nodiscard]] wire::miss make_usable(const capture& each, std::string& value) const;
  void keep_captures();

  detail::user_state& user_;
  flow_thread& thread_;
  std::vector<own_value>& values_;
  const step* step_ = nullptr;
  /// Null unless the step's expectations vary.
  const filled_expectations* expected_ = nullptr;
  bool is_met_ = false;
  /// Null until a step has events.
  std::unique_ptr<stream> stream_;
};

}  // namespace cowrk::flows
