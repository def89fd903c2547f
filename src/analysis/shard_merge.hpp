#pragma once

#include <map>
#include <string>

#include "analysis/check.hpp"

namespace cowrk::analysis {

/// Joins the shards of one run, one at a time, and refuses any that do not belong together.
class shard_merger {
 public:
  /// `role` is what the rows of generator health call a shard: "shard" counts from 1, "rank" from 0.
  /// Shards may differ in the settings that are `per_machine`.
  explicit shard_merger(std::string_view role = "shard", std::vector<std::string> per_machine = {})
      : role_(role), per_machine_(std::move(per_machine)) {}

  /// `source` names it in messages. Throws a setup_error for a repeated or mismatched shard.
  void add(const metrics::run_result& shard, const std::string& source);
  /// Throws if shards are missing, unless that is allowed; the result then carries a warning.
  /// It is held to `more` and to the checks of every shard, and has a failed check for each shard that
  /// failed.
  metrics::run_result finish(bool allow_missing, std::vector<check> more = {});

 private:
  [[nodiscard]] metrics::run_result labelled(metrics::run_result shard) const;
  void require_match(const metrics::run_result& shard, const std::string& source) const;

  void note_verdicts(const metrics::run_result& shard);

  std::string_view role_;
  std::vector<std::string> per_machine_;
  std::vector<check> checks_;
  /// Failures that the whole cannot make up for.
  std::vector<metrics::check_verdict> standing_;
  metrics::run_result whole_;
  std::map<std::uint64_t, std::string> sources_;
  /// Some shard is from a release that kept no sample of its requests.
  bool lacks_sample_ = false;
  double latest_start_ = 0;
};

}  // namespace cowrk::analysis
