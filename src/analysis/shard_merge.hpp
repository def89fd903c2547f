#pragma once

#include <map>
#include <string>

#include "metrics/run_result.hpp"

namespace cowrk::analysis {

/// Joins the shards of one run, one at a time, and refuses any that do not belong together.
class shard_merger {
 public:
  /// `role` is what the rows of generator health call a shard: "shard" counts from 1, "rank" from 0.
  explicit shard_merger(std::string_view role = "shard") : role_(role) {}

  /// `source` names it in messages. Throws a setup_error for a repeated or mismatched shard.
  void add(const metrics::run_result& shard, const std::string& source);
  /// Throws if shards are missing, unless that is allowed; the result then carries a warning.
  metrics::run_result finish(bool allow_missing);

 private:
  [[nodiscard]] metrics::run_result labelled(metrics::run_result shard) const;
  void require_match(const metrics::run_result& shard, const std::string& source) const;

  std::string_view role_;
  metrics::run_result whole_;
  std::map<std::uint64_t, std::string> sources_;
  double latest_start_ = 0;
};

}  // namespace cowrk::analysis
