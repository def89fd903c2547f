#pragma once

#include <span>

#include "metrics/tail.hpp"

// The sampled requests of a run, sorted into the slow ones and the rest.
namespace cowrk::analysis {

/// An index among the `observations`.
using observed = std::uint32_t;

struct observation {
  const metrics::sampled_request* request;
  /// How many of the run's requests it stands for. One from the list of the slowest stands for none, since
  /// the sample stands for it already.
  double weight = 0;
  /// A pause, or cowrk's own lag, has made it slow, and so it says nothing about itself.
  bool was_caught = false;
  /// It has a trait that has been named already.
  bool is_explained = false;
};

/// One meaning of "slow".
struct tail {
  struct member {
    observed index;
    /// The part of the tail that it stands for.
    double share;
  };

  /// "the slowest 1%"
  std::string title;
  double share_of_run = 0;
  /// The latency at which it begins.
  std::uint64_t from_us = 0;
  /// Slowest first.
  std::vector<member> members;
  /// Fair samples of the requests that are about as slow as the tail or slower, and of the rest. The first is
  /// in the order in which they ended.
  std::vector<observed> slow;
  std::vector<observed> usual;

  template <class Holds>
  [[nodiscard]] double share_that(Holds holds) const {
    double sum = 0;
    for (const member& each : members) sum += holds(each.index) ? each.share : 0;
    return std::min(sum, 1.0);
  }
};

struct observations {
  /// `evidence` must outlive it.
  explicit observations(const metrics::tail_evidence& evidence);

  [[nodiscard]] const metrics::sampled_request& request(observed index) const { return *all[index].request; }

  /// For when those that were caught fill even the slowest 10%, and would hide any other cause.
  void add_tail_of_the_rest(const metrics::request_sample& sample);

  std::vector<observation> all;
  double total_weight = 0;
  /// As far as the run is long enough for them: the slowest 1%, the 20 slowest, and the slowest 10%.
  std::vector<tail> tails;

 private:
  void add_tail(const metrics::request_sample& sample, double share, bool is_of_the_rest);
  void add_slowest(const metrics::request_sample& sample);
  void finish(tail made, const metrics::request_sample& sample);

  std::vector<metrics::sampled_request> slowest_;
};

}  // namespace cowrk::analysis
