#pragma once

#include "sim/books.hpp"

namespace cowrk::sim {

/// How often trials have reached each case that the oracle has a rule for.
class coverage {
 public:
  coverage();

  void add_trial(const trial& what, const books& figures);
  void add_check(metrics::verdict state, bool is_implied);
  void add_run_verdict(std::string_view name);

  /// Whether no count is zero.
  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] std::string describe() const;

 private:
  /// By heading and name.
  std::map<std::string_view, std::map<std::string_view, std::uint64_t>> counts_;
};

}  // namespace cowrk::sim
