#pragma once

#include "analysis/tail/observations.hpp"

namespace cowrk::analysis {

/// Something that some requests have in common, and others lack.
struct trait {
  metrics::finding_kind kind;
  std::string name;
  std::string value;
  /// Of two of a kind that mark the same requests, the lower is named.
  int rank = 0;
  /// In order.
  std::vector<observed> holders;
  /// The same, for each of the observations.
  std::vector<bool> is_held;

  [[nodiscard]] bool is_held_by(observed index) const { return is_held[index]; }
  /// Whether a request has it before it is sent, so that nothing that befalls it can bring it about.
  [[nodiscard]] bool comes_first() const;
};

/// All that at least three of the requests have, and not all of them. With `of_connections`, those of their
/// connections too.
std::vector<trait> traits_of(const observations& seen, bool of_connections);

/// Whether it is a header in which the server says how long it took. That is no cause.
bool tells_the_time(const trait& header, const observations& seen);

}  // namespace cowrk::analysis
