#pragma once

#include <deque>

#include "app/cluster.hpp"
#include "mailbox.hpp"

namespace cowrk::mpi {

/// The ranks of an MPI job. Rank 0 leads; the others talk only to it.
class mpi_cluster final : public app::cluster {
 public:
  explicit mpi_cluster(mailbox& messages);

  [[nodiscard]] std::optional<metrics::shard_id> shard() const override;
  [[nodiscard]] bool leads() const override { return mailbox_.rank() == 0; }
  void await_start() override;
  std::vector<metrics::interval> exchange(const metrics::interval* ended) override;
  std::vector<metrics::run_result> exchange_updates(const metrics::run_result* latest) override;
  [[nodiscard]] bool stop_requested() const override { return stop_requested_; }
  engine::run_outcome combine(engine::run_outcome own) override;

  /// Every rank's last call. Returns, on all of them, the first failure with its rank; empty if there is
  /// none.
  std::string finish(const std::string& own_failure);

 private:
  /// What has come from another rank. The leader's own entry holds what it would have sent itself.
  struct peer {
    time_point heard_at;
    std::deque<metrics::interval> intervals;
    std::deque<metrics::run_result> updates;
    std::optional<std::string> readiness;
    std::optional<std::string> outcome;
  };

  /// A barrier that also spreads the first failure.
  std::string agree(const std::string& own_failure);
  /// Sends to the leader, and waits for its answer. The leader gets every rank's and calls `decide`.
  template <class Decide>
  std::string ask_leader(topic question, std::optional<std::string> peer::* slot, std::string own,
                         Decide decide);
  /// Merges the parts that every rank has handed in.
  template <class Part>
  std::vector<Part> take_complete(std::deque<Part> peer::* parts);
  void receive_messages(duration silence_limit);
  void broadcast(topic about, const std::string& content = {});
  void request_stop();

  mailbox& mailbox_;
  std::vector<peer> peers_;
  std::optional<std::string> verdict_;
  std::string agreed_failure_;
  time_point next_heartbeat_;
  bool stop_requested_ = false;
  bool run_is_over_ = false;
};

}  // namespace cowrk::mpi
