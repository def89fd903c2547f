#pragma once

#include "sim/books.hpp"

// The verdicts of checks, by the rules of docs/checks.md. It shares no formula with the product.
namespace cowrk::sim {

/// The run, whose name is empty, or a step, a target or a transaction.
struct true_part {
  std::string name;
  const metrics::tally* figures;
  bool is_transaction = false;
};

enum class quantity : std::uint8_t {
  errors,
  outcome,
  status,
  status_class,
  unfinished,
  unsent,
  rps,
  success_rps,
  checks,
  latency
};

struct condition {
  true_part part;
  quantity of = quantity::errors;
  /// The outcome, the status, its first digit or the percentile, where 0 is `min` and 100 is `max`.
  unsigned detail = 0;
  bool is_share = false;
  std::string comparison = "<";
  /// A count, a percentage, a rate or microseconds.
  double bound = 0;

  /// As a user would type it.
  [[nodiscard]] std::string text() const;
};

class check_oracle {
 public:
  check_oracle(const trial& what, const books& truth) : truth_(truth), is_closed_loop_(!what.plan.paced()) {}

  /// What the bound is held against, in the bound's unit. Nothing if there is no data.
  [[nodiscard]] std::optional<double> value_of(const condition& asked) const;
  /// The same, once outages and failed connects have been held against it.
  [[nodiscard]] std::optional<double> worst_of(const condition& asked) const;
  [[nodiscard]] metrics::verdict verdict_of(const condition& asked) const;
  /// The checks that those imply.
  [[nodiscard]] std::vector<condition> implied_by(const std::vector<condition>& own) const;
  /// "passed", "failed" or "no_response".
  [[nodiscard]] std::string_view verdict_of_run(const std::vector<metrics::verdict>& checks) const;

 private:
  [[nodiscard]] bool has_data(const condition& asked) const;
  [[nodiscard]] double count_of(const condition& asked) const;
  [[nodiscard]] double share_of(const condition& asked) const;
  [[nodiscard]] double time_out_of(const true_part& part) const;

  const books& truth_;
  bool is_closed_loop_;
};

}  // namespace cowrk::sim
